//! The meaning of a text, as a direction.

use std::{array, sync::Arc};

/// That of all-MiniLM-L6-v2.
const DIMENSIONS: usize = 384;
const LANES: usize = 16;

/// Of length one.
#[derive(Clone, Debug, PartialEq)]
pub struct Vector(Arc<[f32; DIMENSIONS]>);

impl Vector {
    /// `None` unless `values` are a direction in the model's space.
    pub fn new(values: &[f32]) -> Option<Self> {
        let values: [f32; DIMENSIONS] = values.try_into().ok()?;
        let length = values.iter().map(|value| value * value).sum::<f32>().sqrt();
        length.is_normal().then(|| Self(Arc::new(values.map(|value| value / length))))
    }

    pub(crate) fn mean(vectors: &[Self]) -> Option<Self> {
        Self::new(&array::from_fn::<_, DIMENSIONS, _>(|axis| vectors.iter().map(|vector| vector.0[axis]).sum()))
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
