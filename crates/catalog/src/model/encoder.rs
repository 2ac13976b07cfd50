//! The network: BERT's encoder, and MPNet's, which differs from it only in how it tells tokens' positions.

use candle_core::{DType, Device, Result, Tensor};
use candle_nn::{Embedding, LayerNorm, Module, VarBuilder, embedding, layer_norm, ops::softmax_last_dim};
use serde::Deserialize;
use tokenizers::Tokenizer;

use super::{BoxError, MAX_TOKENS};

/// MPNet's first positions are kept for padding.
const MPNET_FIRST_POSITION: usize = 2;
const MPNET_DISTANCE_BUCKETS: usize = 32;

/// Turns a text into a vector with the sentence model.
pub(super) struct Encoder {
    tokenizer: Tokenizer,
    words: Embedding,
    /// What is added to the word at each position.
    positions: Tensor,
    norm: LayerNorm,
    /// MPNet's: what each head adds to the attention of one position for another.
    distances: Option<Tensor>,
    layers: Vec<Layer>,
}

/// A model's `config.json`.
#[derive(Deserialize)]
struct Shape {
    model_type: Architecture,
    vocab_size: usize,
    hidden_size: usize,
    intermediate_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    layer_norm_eps: f64,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Architecture {
    Bert,
    Mpnet,
}

struct Layer {
    heads: usize,
    query: Dense,
    key: Dense,
    value: Dense,
    attention_output: Dense,
    attention_norm: LayerNorm,
    intermediate: Dense,
    output: Dense,
    output_norm: LayerNorm,
}

/// A linear layer that takes and gives a column for each token.
///
/// With a row for each, as in `candle_nn::Linear`, every product first copies the weights into another order, which for
/// a text as short as a query takes longer than the arithmetic.
struct Dense {
    weight: Tensor,
    bias: Tensor,
}

impl Encoder {
    pub fn new(config: &[u8], tokenizer: &[u8], weights: Vec<u8>) -> std::result::Result<Self, BoxError> {
        let shape: Shape = serde_json::from_slice(config)?;
        let mut tokenizer = Tokenizer::from_bytes(tokenizer)?;
        // The file pads every text to `MAX_TOKENS`. One text at a time needs no padding.
        tokenizer.with_padding(None);

        let weights = VarBuilder::from_buffered_safetensors(weights, DType::F32, &Device::Cpu)?;
        let (embeddings, encoder) = (weights.pp("embeddings"), weights.pp("encoder"));
        let positions = embeddings.get_unchecked("position_embeddings.weight")?;
        let (positions, distances) = match shape.model_type {
            Architecture::Bert => {
                let first_segment = embeddings.get_unchecked("token_type_embeddings.weight")?.get(0)?;
                (positions.broadcast_add(&first_segment)?, None)
            }
            Architecture::Mpnet => {
                let distances = distance_biases(&encoder, shape.num_attention_heads)?;
                (positions.narrow(0, MPNET_FIRST_POSITION, MAX_TOKENS)?, Some(distances))
            }
        };
        let layers = (0..shape.num_hidden_layers).map(|number| Layer::load(&encoder.pp("layer").pp(number), &shape));
        Ok(Self {
            tokenizer,
            words: embedding(shape.vocab_size, shape.hidden_size, embeddings.pp("word_embeddings"))?,
            positions,
            norm: layer_norm(shape.hidden_size, shape.layer_norm_eps, embeddings.pp("LayerNorm"))?,
            distances,
            layers: layers.collect::<Result<_>>()?,
        })
    }

    /// The mean of the vectors of the first `max_tokens` tokens of `text`.
    pub fn embed(&self, text: &str, max_tokens: usize) -> std::result::Result<Vec<f32>, BoxError> {
        let mut tokens = self.tokenizer.encode_fast(text, true)?.get_ids().to_vec();
        if tokens.len() > max_tokens {
            // The last one marks the end.
            tokens.drain(max_tokens - 1..tokens.len() - 1);
        }
        Ok(self.states(&tokens)?.mean(0)?.to_vec1()?)
    }

    /// A row for each token.
    fn states(&self, tokens: &[u32]) -> Result<Tensor> {
        let count = tokens.len();
        let words = self.words.forward(&Tensor::new(tokens, &Device::Cpu)?)?;
        let states = self.norm.forward(&(words + self.positions.narrow(0, 0, count)?)?)?;
        let distances = self.distances.as_ref().map(|all| all.narrow(1, 0, count)?.narrow(2, 0, count)).transpose()?;
        self.layers.iter().try_fold(states, |states, layer| layer.forward(&states, distances.as_ref()))
    }
}

impl Layer {
    fn load(weights: &VarBuilder, shape: &Shape) -> Result<Self> {
        let [query, key, value, output, norm] = match shape.model_type {
            Architecture::Bert => ["self.query", "self.key", "self.value", "output.dense", "output.LayerNorm"],
            Architecture::Mpnet => ["attn.q", "attn.k", "attn.v", "attn.o", "LayerNorm"],
        }
        .map(|name| weights.pp("attention").pp(name));
        let (hidden, intermediate) = (shape.hidden_size, shape.intermediate_size);
        Ok(Self {
            heads: shape.num_attention_heads,
            query: Dense::load(&query, hidden, hidden)?,
            key: Dense::load(&key, hidden, hidden)?,
            value: Dense::load(&value, hidden, hidden)?,
            attention_output: Dense::load(&output, hidden, hidden)?,
            attention_norm: layer_norm(hidden, shape.layer_norm_eps, norm)?,
            intermediate: Dense::load(&weights.pp("intermediate.dense"), hidden, intermediate)?,
            output: Dense::load(&weights.pp("output.dense"), intermediate, hidden)?,
            output_norm: layer_norm(hidden, shape.layer_norm_eps, weights.pp("output.LayerNorm"))?,
        })
    }

    /// Takes and gives a row for each token.
    fn forward(&self, states: &Tensor, distances: Option<&Tensor>) -> Result<Tensor> {
        let attended = self.attend(&states.t()?, distances)?;
        let states = self.attention_norm.forward(&(states + attended.t()?)?)?;
        let output = self.output.forward(&self.intermediate.forward(&states.t()?)?.gelu_erf()?)?;
        self.output_norm.forward(&(states + output.t()?)?)
    }

    fn attend(&self, columns: &Tensor, distances: Option<&Tensor>) -> Result<Tensor> {
        let (hidden, tokens) = columns.dims2()?;
        let head_size = hidden / self.heads;
        let by_head = |dense: &Dense| dense.forward(columns)?.reshape((self.heads, head_size, tokens));
        let mut scores = (by_head(&self.query)?.t()?.matmul(&by_head(&self.key)?)? / (head_size as f64).sqrt())?;
        if let Some(distances) = distances {
            scores = (scores + distances)?;
        }
        let attended = by_head(&self.value)?.matmul(&softmax_last_dim(&scores)?.t()?)?;
        self.attention_output.forward(&attended.reshape((hidden, tokens))?)
    }
}

impl Dense {
    fn load(weights: &VarBuilder, inputs: usize, outputs: usize) -> Result<Self> {
        Ok(Self {
            weight: weights.get((outputs, inputs), "weight")?,
            bias: weights.get(outputs, "bias")?.unsqueeze(1)?,
        })
    }

    fn forward(&self, columns: &Tensor) -> Result<Tensor> {
        self.weight.matmul(columns)?.broadcast_add(&self.bias)
    }
}

/// By head, attending position and attended position.
fn distance_biases(encoder: &VarBuilder, heads: usize) -> Result<Tensor> {
    let by_bucket = embedding(MPNET_DISTANCE_BUCKETS, heads, encoder.pp("relative_attention_bias"))?;
    let buckets = (0..MAX_TOKENS).flat_map(|from| (0..MAX_TOKENS).map(move |to| distance_bucket(from, to)));
    let buckets = Tensor::from_iter(buckets, &Device::Cpu)?.reshape((MAX_TOKENS, MAX_TOKENS))?;
    by_bucket.forward(&buckets)?.permute((2, 0, 1))?.contiguous()
}

/// Each direction has 16 buckets: one for each distance below 8, and then two for each doubling.
fn distance_bucket(from: usize, to: usize) -> u32 {
    let distance = from.abs_diff(to) as u32;
    let bucket = if distance < 8 { distance } else { (2 + distance.pow(2).ilog2()).min(15) };
    if to > from { 16 + bucket } else { bucket }
}
