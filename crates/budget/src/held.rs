//! Content together with the claim on its memory.

use std::ops::{Deref, DerefMut};

use crate::Claim;

/// A value whose memory is counted for as long as this exists.
pub struct Held<T> {
    pub value: T,
    pub claim: Claim,
}

impl Claim {
    pub fn holding<T>(self, value: T) -> Held<T> {
        Held { value, claim: self }
    }
}

impl<T> Held<T> {
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Held<U> {
        Held { value: change(self.value), claim: self.claim }
    }
}

impl<T> Deref for Held<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for Held<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}
