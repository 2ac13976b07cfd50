//! Our network against other implementations of it.

use std::{collections::HashMap, env, path::Path};

use serde::Deserialize;

use crate::{Model, Summary, model::KNOWN_MODELS};

#[derive(Deserialize)]
struct Reference {
    texts: Vec<String>,
    /// By model, and then by text: how its vector of length one begins.
    vectors: HashMap<String, Vec<Vec<f32>>>,
}

#[tokio::test]
#[ignore = "needs a model in POSTERN_TEST_MODEL_DIR, and the other beside it"]
async fn each_real_model_gives_the_vectors_that_its_makers_library_does() {
    let reference: Reference = serde_json::from_str(include_str!("../../evaluation/vectors.json")).unwrap();
    for known in KNOWN_MODELS {
        let folder = Path::new(&env::var("POSTERN_TEST_MODEL_DIR").unwrap()).with_file_name(known.name);
        let model = Model::load(&folder).unwrap();
        for (text, expected) in reference.texts.iter().zip(&reference.vectors[known.name]) {
            let bytes = model.embed_card(Summary(vec![text.clone()])).await.unwrap().to_bytes();
            for (ours, theirs) in bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).zip(expected) {
                assert!((ours - theirs).abs() < 1e-5, "{}: {ours} for {theirs} in {text}", known.name);
            }
        }
    }
}
