//! Official drug labels: reading them, answering a question from them, and finding interactions in them.
//!
//! [`openfda`], [`spl`] and [`easy_drug`] each read one form into [`document`]s, and [`catalog`]
//! files those by their ingredients and names. To answer, [`subject`] finds which product is meant,
//! [`question`] what is asked of it, and [`passage`] the sentences to quote. [`interaction`] finds
//! what one drug's label says of another drug.
//!
//! A label is only ever used for a drug with exactly its ingredients, and whatever is shown of it is
//! marked as a quotation.

mod answer;
mod catalog;
mod document;
pub(super) mod easy_drug;
mod interaction;
mod mentions;
mod names;
pub(super) mod openfda;
mod passage;
mod question;
mod sentences;
pub(super) mod spl;
mod statements;
mod subject;
mod tables;

pub use answer::Label;
pub(super) use answer::LabelAnswer;
pub(super) use catalog::Labels;
pub(super) use document::Batch;
pub(super) use interaction::LabelInteraction;
