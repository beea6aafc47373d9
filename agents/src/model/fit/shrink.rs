//! Cuts a conversation of the right shape down to a number of tokens.
//!
//! First huge messages are shortened, then the oldest are dropped, and last all that is left is
//! shortened. Instructions are never cut.

use super::cuts::Cuts;
use super::shorten::shorten;
use super::size;
use crate::model::message::{Message, Role};

/// What the note on dropped messages takes.
const NOTE_TOKENS: usize = 20;

/// No message is shortened to fewer tokens than this.
const MIN_TOKENS: usize = 64;

/// Leaves `messages` within `budget` tokens, or else as short as they can be made.
pub(super) fn shrink(messages: &mut Vec<Message>, budget: usize, cuts: &mut Cuts) {
    let total: usize = messages.iter().map(size::of_message).sum();
    if total <= budget {
        return;
    }
    let instructions = messages
        .iter()
        .filter(|message| message.role == Role::System);
    let instructions: usize = instructions.map(size::of_message).sum();
    let room = budget.saturating_sub(instructions + NOTE_TOKENS);

    // All is planned on sizes, so that each text is cut once and its note is true.
    let mut sizes: Vec<usize> = messages
        .iter()
        .map(|message| first_limit(message, room))
        .collect();
    let is_dropped = choose_dropped(messages, &sizes, room);
    remove_dropped(&mut sizes, &is_dropped);
    remove_dropped(messages, &is_dropped);
    cuts.dropped = is_dropped.len() - messages.len();

    let common_limit = common_limit(&sizes, room).max(MIN_TOKENS);
    for (message, planned) in messages.iter_mut().zip(sizes) {
        let limit = planned.min(common_limit);
        if message.role != Role::System && size::of_message(message) > limit {
            shorten(message, limit);
            cuts.shortened.push(message.id.clone());
        }
    }
    if cuts.dropped > 0 {
        note_dropped(messages, cuts.dropped);
    }
}

/// Removes each item whose place in `is_dropped` is true.
fn remove_dropped<T>(items: &mut Vec<T>, is_dropped: &[bool]) {
    let mut flags = is_dropped.iter();
    items.retain(|_| flags.next() == Some(&false));
}

/// Tells the model, in the person's first message that is left, how many messages are missing.
fn note_dropped(messages: &mut [Message], count: usize) {
    if let Some(first) = messages
        .iter_mut()
        .find(|message| message.role == Role::User)
    {
        let note = format!("[{count} earlier messages were left out to fit the context.]\n");
        first.content.insert_str(0, &note);
    }
}

/// How much of `room` the message may take before anything is dropped. Instructions are outside it.
fn first_limit(message: &Message, room: usize) -> usize {
    let tokens = size::of_message(message);
    let limit = match message.role {
        Role::System => return 0,
        Role::Tool => room / 4,
        // It cannot stay whole in any case, and must not push all else out.
        _ if tokens > room => room / 2,
        _ => tokens,
    };
    tokens.min(limit.max(MIN_TOKENS))
}

/// Chooses the oldest whole exchanges, and then the oldest rounds after the person's last message.
/// That message and the last round always stay.
fn choose_dropped(messages: &[Message], sizes: &[usize], room: usize) -> Vec<bool> {
    let mut is_dropped = vec![false; messages.len()];
    let excess = sizes.iter().sum::<usize>().saturating_sub(room);
    // Dropping in large steps keeps the start of the prompt, which providers cache, the same for
    // many rounds.
    let wanted = excess.next_multiple_of((room / 8).max(1));
    let last_of = |role| messages.iter().rposition(|message| message.role == role);
    let last_user = last_of(Role::User).unwrap_or(0);
    let last_round = last_of(Role::Assistant).unwrap_or(0).max(last_user);

    let mut saved = 0;
    for (position, message) in messages[..last_round].iter().enumerate() {
        let may_stop = match message.role {
            Role::User => true,
            Role::Assistant => position > last_user,
            _ => false,
        };
        // The exchange under way loses no more than it must.
        let enough = if position == last_user {
            excess
        } else {
            wanted
        };
        if may_stop && saved >= enough {
            break;
        }
        if message.role != Role::System && position != last_user {
            is_dropped[position] = true;
            saved += sizes[position];
        }
    }
    is_dropped
}

/// The highest limit for each message at which all of them fit into `room`.
fn common_limit(sizes: &[usize], mut room: usize) -> usize {
    let mut sizes = sizes.to_vec();
    sizes.sort_unstable();
    for (position, &size) in sizes.iter().enumerate() {
        let share = room / (sizes.len() - position);
        if size > share {
            return share;
        }
        room -= size;
    }
    usize::MAX
}
