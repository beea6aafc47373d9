//! The JSON of messages. `write` gives LangChain's form, which is also the stored one. `read` takes
//! that and the other spellings that clients use, and leaves a message's content to `blocks`.

mod blocks;
mod read;
mod write;
