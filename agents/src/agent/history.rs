//! Gives each request its own list of messages, without copying the whole history every round.
//!
//! The list of one request is kept for the next, which copies only the messages that differ. Comparing
//! a message costs a fraction of allocating and freeing it. The list goes when the agent stops.

use stepgraph::Context;

use crate::model::Message;

/// A list of these messages.
pub(super) fn copy<'a>(messages: impl Iterator<Item = &'a Message>, ctx: &Context) -> Vec<Message> {
    overwrite(ctx.swap_scratch(Vec::new()), messages)
}

/// Keeps a request's list for the next [`copy`]. Middleware may have changed it in any way.
pub(super) fn recycle(messages: Vec<Message>, ctx: &Context) {
    ctx.swap_scratch(messages);
}

fn overwrite<'a>(
    mut list: Vec<Message>,
    messages: impl Iterator<Item = &'a Message>,
) -> Vec<Message> {
    let mut length = 0;
    for message in messages {
        match list.get_mut(length) {
            Some(kept) if kept == message => {}
            Some(kept) => *kept = message.clone(),
            None => list.push(message.clone()),
        }
        length += 1;
    }
    list.truncate(length);
    list
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_of_the_old_list_is_left() {
        let [a, b] = ["a", "b"].map(Message::user);
        let mut edited = a.clone();
        edited.content.push('!');
        let lists = [
            vec![],
            vec![a.clone()],
            vec![a.clone(), b.clone()],
            vec![b.clone(), a],
            vec![edited, b],
        ];
        for old in &lists {
            for new in &lists {
                assert_eq!(overwrite(old.clone(), new.iter()), *new);
            }
        }
    }
}
