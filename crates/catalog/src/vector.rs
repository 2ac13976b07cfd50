//! The meaning of a text, as a direction.

use std::sync::Arc;

/// Every model's number of dimensions is a multiple of this.
const LANES: usize = 16;

/// A text's meaning, as a vector of length one.
#[derive(Clone, Debug, PartialEq)]
pub struct Vector(Arc<[f32]>);

impl Vector {
    /// Makes a vector of `values`, or `None` unless they are a direction in a model's space.
    pub fn new(values: &[f32]) -> Option<Self> {
        let length = values.iter().map(|value| value * value).sum::<f32>().sqrt();
        let is_direction = length.is_normal() && values.len().is_multiple_of(LANES);
        is_direction.then(|| Self(values.iter().map(|value| value / length).collect()))
    }

    pub(crate) fn mean(vectors: &[Self]) -> Option<Self> {
        let sum = |axis: usize| vectors.iter().map(|vector| vector.0[axis]).sum();
        Self::new(&(0..vectors.first()?.0.len()).map(sum).collect::<Vec<f32>>())
    }

    pub fn dimensions(&self) -> usize {
        self.0.len()
    }

    /// The cosine: one for the same meaning, about zero for unrelated ones.
    pub(crate) fn similarity(&self, other: &Self) -> f32 {
        // Separate sums, so that the compiler may use vector instructions.
        let mut sums = [0.0; LANES];
        for (ours, theirs) in self.0.as_chunks::<LANES>().0.iter().zip(other.0.as_chunks::<LANES>().0) {
            for lane in 0..LANES {
                sums[lane] += ours[lane] * theirs[lane];
            }
        }
        sums.iter().sum()
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        self.0.iter().flat_map(|value| value.to_le_bytes()).collect()
    }

    pub(crate) fn from_bytes(bytes: &[u8]) -> Option<Self> {
        Self::new(&bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect::<Vec<_>>())
    }
}
