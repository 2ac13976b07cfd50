//! MiniLM on candle.

use candle_core::{Device, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::bert::{BertModel, DTYPE};
use tokenizers::Tokenizer;

use super::Failure;

pub(super) struct Bert {
    tokenizer: Tokenizer,
    network: BertModel,
}

impl Bert {
    pub fn new(config: &[u8], tokenizer: &[u8], weights: Vec<u8>) -> Result<Self, Failure> {
        let mut tokenizer = Tokenizer::from_bytes(tokenizer)?;
        // The file pads every text to the 128 tokens at which it also cuts them. One text at a time needs no padding.
        tokenizer.with_padding(None);
        let weights = VarBuilder::from_buffered_safetensors(weights, DTYPE, &Device::Cpu)?;
        Ok(Self { tokenizer, network: BertModel::load(weights, &serde_json::from_slice(config)?)? })
    }

    /// The mean of the tokens' vectors.
    pub fn embed(&self, text: &str) -> Result<Vec<f32>, Failure> {
        let tokens = Tensor::new(self.tokenizer.encode_fast(text, true)?.get_ids(), &Device::Cpu)?.unsqueeze(0)?;
        let states = self.network.forward(&tokens, &tokens.zeros_like()?, None)?;
        Ok(states.squeeze(0)?.mean(0)?.to_vec1()?)
    }
}
