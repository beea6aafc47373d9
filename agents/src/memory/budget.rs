//! How a context's tokens are divided between the three tiers.

/// A tier of the memory. Its value is its index in the arrays of a [`Budget`].
#[derive(Clone, Copy)]
pub(super) enum Tier {
    Working = 0,
    Conversation = 1,
    LongTerm = 2,
}

/// The number of tokens that a context may take, as a share for each tier.
///
/// Each tier first fills its own share. The tokens that are left over then go to the best remaining
/// lines of any tier.
///
/// This sizes one prompt. To limit what a whole thread spends on models, use
/// [`middleware::Budget`](crate::middleware::Budget).
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Budget {
    tokens: [usize; 3],
    weights: [f32; 3],
}

impl Budget {
    /// Gives each tier a share of tokens. The default shares are 150, 350 and 200.
    pub fn new(working: usize, conversation: usize, long_term: usize) -> Self {
        Self {
            tokens: [working, conversation, long_term],
            weights: [0.5, 0.35, 0.15],
        }
    }

    /// Sets how much each tier's lines weigh when they compete for the tokens that are left over.
    /// The default weights are 0.5, 0.35 and 0.15.
    pub fn weights(self, working: f32, conversation: f32, long_term: f32) -> Self {
        Self {
            weights: [working, conversation, long_term],
            ..self
        }
    }

    pub(super) fn total(&self) -> usize {
        self.tokens.into_iter().fold(0, usize::saturating_add)
    }

    pub(super) fn share(&self, tier: Tier) -> usize {
        self.tokens[tier as usize]
    }

    pub(super) fn weight(&self, tier: Tier) -> f32 {
        self.weights[tier as usize]
    }

    /// Takes tokens from a tier's share, down to zero.
    pub(super) fn spend(&mut self, tier: Tier, tokens: usize) {
        self.tokens[tier as usize] = self.share(tier).saturating_sub(tokens);
    }
}

impl Default for Budget {
    fn default() -> Self {
        Self::new(150, 350, 200)
    }
}
