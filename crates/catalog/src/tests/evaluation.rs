//! Ranking quality with the real model, on the set in `evaluation/`.

use std::{env, path::Path};

use serde::Deserialize;

use super::{agent, asking, index_of, names};
use crate::{Index, Model};

#[derive(Deserialize)]
struct Set {
    agents: Vec<Case>,
    off_topic: Vec<String>,
}

#[derive(Deserialize)]
struct Case {
    name: String,
    description: String,
    skills: Vec<String>,
    query: String,
}

#[derive(Debug, Default)]
struct Quality {
    right_first: usize,
    right_in_top_three: usize,
    off_topic_with_hits: usize,
    off_topic_hits: usize,
}

async fn measure(set: &Set, index: &Index, model: Option<&Model>) -> Quality {
    let search = async |text: &str| {
        let meaning = match model {
            Some(model) => Some(model.embed_query(text).await.unwrap()),
            None => None,
        };
        names(&index.search(&asking(text), meaning.as_ref(), |_| true).unwrap())
    };
    let mut quality = Quality::default();
    for case in &set.agents {
        let place = search(&case.query).await.iter().position(|name| *name == case.name);
        quality.right_first += usize::from(place == Some(0));
        quality.right_in_top_three += usize::from(matches!(place, Some(0..3)));
    }
    for text in &set.off_topic {
        let hits = search(text).await.len();
        quality.off_topic_with_hits += usize::from(hits > 0);
        quality.off_topic_hits += hits;
    }
    quality
}

#[tokio::test]
#[ignore = "needs the model in POSTERN_TEST_MODEL_DIR"]
async fn the_real_model_puts_nine_in_ten_paraphrases_in_the_top_three() {
    let set: Set = serde_json::from_str(include_str!("../../evaluation/set.json")).unwrap();
    let model = Model::load(Path::new(&env::var("POSTERN_TEST_MODEL_DIR").unwrap())).unwrap();
    let agents = set.agents.iter().map(|case| {
        agent(&case.name, &case.description, &case.skills.iter().map(String::as_str).collect::<Vec<_>>())
    });
    let mut index = index_of(&agents.collect::<Vec<_>>());
    for (agent, summary) in index.lacking_vectors().collect::<Vec<_>>() {
        index.set_vector(agent, &summary.digest(), model.embed_card(summary.0).await.unwrap());
    }

    let (keyword, hybrid) = (measure(&set, &index, None).await, measure(&set, &index, Some(&model)).await);
    println!("{} paraphrases, {} off topic", set.agents.len(), set.off_topic.len());
    println!("keyword: {keyword:?}\nhybrid:  {hybrid:?}");
    assert!(hybrid.right_in_top_three * 10 >= set.agents.len() * 9);
}
