//! Ranking quality with the real model, on the set in `evaluation/`.

use std::{collections::HashMap, env, path::Path};

use serde::Deserialize;

use super::{agent, asking, index_of, names};
use crate::{Index, Model, model::KNOWN_MODELS};

#[derive(Deserialize)]
struct Set {
    agents: Vec<Case>,
    off_topic: HashMap<String, Vec<String>>,
}

#[derive(Deserialize)]
struct Case {
    name: String,
    description: String,
    skills: Vec<String>,
    /// By split.
    #[serde(flatten)]
    queries: HashMap<String, Vec<String>>,
}

#[derive(Debug, Default)]
struct Quality {
    queries: usize,
    right_first: usize,
    right_in_top_three: usize,
    off_topic_with_hits: usize,
    off_topic_hits: usize,
}

async fn measure(set: &Set, split: &str, index: &Index, model: Option<&Model>) -> Quality {
    let search = async |text: &str| {
        let meaning = match model {
            Some(model) => Some(model.embed_query(text).await.unwrap()),
            None => None,
        };
        names(&index.search(&asking(text), meaning.as_ref(), |_| true).unwrap())
    };
    let mut quality = Quality::default();
    for case in &set.agents {
        for text in case.queries.get(split).into_iter().flatten() {
            let place = search(text).await.iter().position(|name| *name == case.name);
            quality.queries += 1;
            quality.right_first += usize::from(place == Some(0));
            quality.right_in_top_three += usize::from(matches!(place, Some(0..3)));
        }
    }
    for text in set.off_topic.get(split).into_iter().flatten() {
        let hits = search(text).await.len();
        quality.off_topic_with_hits += usize::from(hits > 0);
        quality.off_topic_hits += hits;
    }
    quality
}

#[tokio::test]
#[ignore = "needs the model in POSTERN_TEST_MODEL_DIR"]
async fn the_real_model_finds_agents_from_paraphrases() {
    let set: Set = serde_json::from_str(include_str!("../../evaluation/set.json")).unwrap();
    let model = Model::load(Path::new(&env::var("POSTERN_TEST_MODEL_DIR").unwrap())).unwrap();
    let agents = set
        .agents
        .iter()
        .map(|case| agent(&case.name, &case.description, &case.skills.iter().map(String::as_str).collect::<Vec<_>>()));
    let mut index = index_of(&agents.collect::<Vec<_>>());
    for (agent, summary) in index.lacking_vectors().collect::<Vec<_>>() {
        index.set_vector(agent, &summary.digest(), model.embed_card(summary).await.unwrap());
    }

    // The percentages only guard against a worse ranking. Nothing may be tuned on `held_out`, so it has none.
    let is_default = model.known.name == KNOWN_MODELS[0].name;
    let guards =
        [("choice", 84, 68), ("tuning", 93, 90), ("everyday", 95, 90), ("indirect", 90, 83), ("blind", 93, 83)];
    let guards = guards.map(|(split, default, small)| (split, if is_default { default } else { small }));
    for (split, percent) in guards.into_iter().chain([("held_out", 0), ("foreign", 0)]) {
        let keyword = measure(&set, split, &index, None).await;
        let hybrid = measure(&set, split, &index, Some(&model)).await;
        println!("{split}\n  keyword: {keyword:?}\n  hybrid:  {hybrid:?}");
        assert!(hybrid.right_in_top_three * 100 >= hybrid.queries * percent);
    }
}
