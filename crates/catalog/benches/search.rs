//! Search latency over 10,000 agents, one query at a time.
//!
//! `POSTERN_TEST_MODEL_DIR=... cargo bench -p postern-catalog --features semantic`
//!
//! Cards are drawn from the words of the evaluation set, so each word is common, and have random vectors. A hybrid
//! search includes embedding its query with the real model; no query repeats.

#[path = "../src/tests/agent.rs"]
mod agent;

use std::{env, error::Error, hint::black_box, path::Path, time::Instant};

use postern_catalog::{Index, Model, Query, Vector};
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use serde_json::Value;

const AGENTS: usize = 10_000;
const QUERIES: usize = 500;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let model = Model::load(Path::new(&env::var("POSTERN_TEST_MODEL_DIR").or(Err("set POSTERN_TEST_MODEL_DIR"))?))?;
    let set: Value = serde_json::from_str(include_str!("../evaluation/set.json"))?;
    let descriptions = set["agents"].as_array().into_iter().flatten().filter_map(|case| case["description"].as_str());
    let words: Vec<_> =
        descriptions.flat_map(|text| text.split([' ', ',', '\''])).filter(|word| !word.is_empty()).collect();
    let mut random = StdRng::seed_from_u64(5);
    let phrase = |random: &mut StdRng, length| words.sample(random, length).copied().collect::<Vec<_>>().join(" ");

    let agents = (0..AGENTS).map(|number| {
        let name = format!("{number:05}-{}", phrase(&mut random, 2).replace(' ', "-"));
        agent::agent(&name, &phrase(&mut random, 25), &[&phrase(&mut random, 4), &phrase(&mut random, 4)])
    });
    let (agents, mut index, start) = (agents.collect(), Index::default(), Instant::now());
    index.follow(agents);
    println!("indexing {AGENTS} agents: {:.0?}", start.elapsed());
    let dimensions = model.embed_query("anything").await?.dimensions();
    for (agent, summary) in index.lacking_vectors().collect::<Vec<_>>() {
        let values: Vec<f32> = (0..dimensions).map(|_| random.random_range(-1.0..1.0)).collect();
        index.set_vector(agent, &summary.digest(), Vector::new(&values).ok_or("not a direction")?);
    }

    let modes = [("keyword", None, 1), ("hybrid", Some(&model), 1), ("hybrid, long queries", Some(&model), 30)];
    for (mode, model, fewest_words) in modes {
        let (mut times, mut hits) = (Vec::new(), 0);
        for number in 0..QUERIES {
            let text = format!("{} {number}", phrase(&mut random, fewest_words + number % 8));
            let start = Instant::now();
            let meaning = match model {
                Some(model) => Some(model.embed_query(&text).await?),
                None => None,
            };
            let query = Query { query: Some(text), ..Query::default() };
            hits += index.search(&query, meaning.as_ref(), |agent| black_box(agent.exposed))?.total_count;
            times.push(start.elapsed());
        }
        times.sort();
        let (median, p99) = (times[QUERIES / 2], times[QUERIES * 99 / 100]);
        println!("{mode}: median {median:.1?}, p99 {p99:.1?}, {} hits a query", hits / QUERIES);
    }
    Ok(())
}
