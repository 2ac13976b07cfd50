//! Takes the place of the network in a build without the `semantic` feature.

use super::BoxError;

/// Stands in for the encoder in a build without search by meaning.
pub(super) enum Encoder {}

impl Encoder {
    pub fn new(_config: &[u8], _tokenizer: &[u8], _weights: Vec<u8>) -> Result<Self, BoxError> {
        Err("this binary was built without the `semantic` feature".into())
    }

    pub fn embed(&self, _text: &str, _max_tokens: usize) -> Result<Vec<f32>, BoxError> {
        match *self {}
    }
}
