//! `stepgraph agent chat`, which runs a turn for each line that the person types.

use std::path::Path;

use anyhow::{Result, bail};

use super::attach::{self, Attachment};
use super::conversation::Conversation;
use super::keyboard::{Keyboard, Typed};
use crate::{output, prompt};

const HELP: &str = "/attach FILE adds a file to the next message, /status shows the todos and \
    the cost, and /retry goes on with a turn that has stopped. Ctrl-C cancels a reply; Ctrl-D ends.";

/// Answers lines until the person leaves. A failed turn does not end the chat.
pub(super) async fn run(
    conversation: &Conversation,
    mut attachments: Vec<Attachment>,
) -> Result<()> {
    let mut keyboard = Keyboard::new()?;
    if !conversation.as_json {
        output::print_note(HELP);
    }
    if conversation.check_unfinished().await? {
        report_failure(conversation.go_on(Some(&mut keyboard)).await.map(drop))?;
    }
    while let Typed::Line(line) = keyboard.read("> ").await? {
        if prompt::is_exit_word(&line) {
            break;
        }
        report_failure(handle_line(conversation, &line, &mut attachments, &mut keyboard).await)?;
    }
    Ok(())
}

/// Carries out a command such as `/attach`, or sends the line as a message.
async fn handle_line(
    conversation: &Conversation,
    line: &str,
    attachments: &mut Vec<Attachment>,
    keyboard: &mut Keyboard,
) -> Result<()> {
    let (word, rest) = line.trim().split_once(' ').unwrap_or((line.trim(), ""));
    match (word, rest.trim()) {
        ("/attach", "") => bail!("/attach needs a file"),
        ("/attach", path) => {
            attachments.push(Attachment::read(Path::new(path))?);
            output::print_note(format_args!("{path} goes with the next message."));
        }
        ("/help", "") => output::print_note(HELP),
        ("/status", "") => conversation.show_status().await?,
        ("/retry", "") => {
            conversation.go_on(Some(keyboard)).await?;
        }
        _ => {
            let message = attach::message(line, &std::mem::take(attachments));
            conversation.ask(message, Some(keyboard)).await?;
        }
    }
    Ok(())
}

/// Prints the error of a turn. Only the loss of the reader ends the chat.
fn report_failure(result: Result<()>) -> Result<()> {
    match result {
        Err(error) if !output::is_closed_pipe(&error) => {
            output::print_error(&error);
            Ok(())
        }
        other => other,
    }
}
