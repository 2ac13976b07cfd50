//! Takes the place of the network in a build without the `semantic` feature.

use super::Failure;

pub(super) enum Bert {}

impl Bert {
    pub fn new(_config: &[u8], _tokenizer: &[u8], _weights: Vec<u8>) -> Result<Self, Failure> {
        Err("this binary was built without the `semantic` feature".into())
    }

    pub fn embed(&self, _text: &str) -> Result<Vec<f32>, Failure> {
        match *self {}
    }
}
