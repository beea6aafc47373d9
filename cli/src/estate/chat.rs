//! `stepgraph estate chat`, which runs a turn for each line that the person types.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use indicatif::ProgressBar;
use stepgraph_agents::estate::{LeaseFile, ReplyStatus};
use stepgraph_agents::reuse::Choice;

use super::conversation::{Conversation, Input, Turn};
use crate::{output, prompt};

const WELCOME: &str =
    "부동산 시세, 대출, 임대차 법령을 물어보세요. Ask in Korean or English; Ctrl-D ends.
  강남구 아파트 전세 시세  →  아까 결과 중 10억 이하만  →  이 가격으로 대출은?
  /attach FILE adds a lease (text, docx or PDF) to your next message.";

const YES_WORDS: [&str; 6] = ["y", "yes", "네", "예", "응", "다시 쓰기"];
const NO_WORDS: [&str; 6] = ["n", "no", "아니", "아니요", "아니오", "새로 검색"];

const SPINNER_TICK: Duration = Duration::from_millis(80);

/// Answers lines from the terminal until the person leaves. A failed turn does not end the chat.
pub(super) async fn run(conversation: &Conversation<'_>, files: &[PathBuf]) -> Result<()> {
    let mut editor = rustyline::DefaultEditor::new()?;
    if !conversation.as_json {
        output::print(WELCOME)?;
    }
    let mut leases = Vec::new();
    for path in files {
        attach(path, &mut leases);
    }
    let mut question_is_open = false;
    loop {
        let prompt = if question_is_open { "[y/n] > " } else { "> " };
        let Some(mut line) = prompt::next_line(&mut editor, prompt)? else {
            return Ok(());
        };
        let typed = line.trim();
        if let ("/attach", path) = typed.split_once(char::is_whitespace).unwrap_or((typed, "")) {
            // A terminal quotes the path of a file that is dropped on it.
            attach(
                Path::new(path.trim().trim_matches(['\'', '"'])),
                &mut leases,
            );
            continue;
        }
        if let Input::Message(_) = parse_input(&line, question_is_open) {
            for lease in leases.drain(..) {
                lease.attach_to(&mut line);
            }
        }
        let input = parse_input(&line, question_is_open);
        match run_with_spinner(conversation, input).await {
            Ok(mut turn) => {
                question_is_open = turn.reply.status == ReplyStatus::Interrupted;
                if !conversation.as_json {
                    // A blank line sets the reply apart from the next prompt.
                    turn.reply.text.push('\n');
                }
                conversation.print_turn(turn)?;
            }
            Err(error) => output::print_error(&error),
        }
    }
}

/// Keeps a lease for the next message, or says why it cannot be read.
fn attach(path: &Path, leases: &mut Vec<LeaseFile>) {
    if path.as_os_str().is_empty() {
        return output::print_note(format_args!("name the file: /attach FILE"));
    }
    match LeaseFile::open(path) {
        Ok(lease) => {
            leases.push(lease);
            output::print_note(format_args!(
                "{} goes with your next message",
                path.display()
            ));
        }
        Err(error) => output::print_error(&error.into()),
    }
}

/// Tells an answer from a message.
///
/// Yes and no are answers only just after a question. The names of the choices always are, so that
/// the person can answer a question that an earlier process asked.
fn parse_input(line: &str, question_is_open: bool) -> Input<'_> {
    let lowercase = line.trim().to_lowercase();
    let word = lowercase.as_str();
    if word == "use_previous" || (question_is_open && YES_WORDS.contains(&word)) {
        Input::Answer(Choice::UsePrevious)
    } else if word == "search_new" || (question_is_open && NO_WORDS.contains(&word)) {
        Input::Answer(Choice::SearchNew)
    } else {
        Input::Message(line)
    }
}

/// Runs a turn under a spinner that names the running team, or else the latest event.
async fn run_with_spinner(conversation: &Conversation<'_>, input: Input<'_>) -> Result<Turn> {
    let spinner = ProgressBar::new_spinner();
    spinner.enable_steady_tick(SPINNER_TICK);
    let result = conversation
        .run_turn(input, |name, data| {
            let activity = data["running"][0].as_str().unwrap_or(name);
            spinner.set_message(activity.replace('_', " "));
        })
        .await;
    spinner.finish_and_clear();
    result
}
