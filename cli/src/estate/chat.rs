//! `stepgraph estate chat`

use anyhow::Result;

use serde_json::{Value as Json, json};
use stepgraph_agents::estate::{Assistant, ReplyStatus};
use stepgraph_agents::reuse::Choice;

use crate::{output, prompt};

const WELCOME: &str =
    "부동산 시세, 대출, 임대차 법령을 물어보세요. Ask in Korean or English; Ctrl-D ends.
  강남구 아파트 전세 시세  →  아까 결과 중 10억 이하만  →  이 가격으로 대출은?";

fn choice(line: &str, asked: bool) -> Option<Choice> {
    match line.to_lowercase().as_str() {
        "use_previous" => Some(Choice::UsePrevious),
        "search_new" => Some(Choice::SearchNew),
        "y" | "yes" | "네" | "예" | "응" | "다시 쓰기" if asked => Some(Choice::UsePrevious),
        "n" | "no" | "아니" | "아니요" | "아니오" | "새로 검색" if asked => {
            Some(Choice::SearchNew)
        }
        _ => None,
    }
}

pub(super) async fn run(
    assistant: &Assistant,
    thread: &str,
    user: Option<&str>,
    as_json: bool,
) -> Result<()> {
    let (mut editor, mut asked) = (rustyline::DefaultEditor::new()?, false);
    if !as_json {
        output::print(WELCOME)?;
    }
    while let Some(line) = prompt::next_line(&mut editor, if asked { "[y/n] > " } else { "> " })? {
        let (spinner, mut events) = (indicatif::ProgressBar::new_spinner(), Vec::new());
        spinner.enable_steady_tick(std::time::Duration::from_millis(80));
        let progress = |name: &str, data: &Json| {
            spinner.set_message(
                data["running"][0]
                    .as_str()
                    .unwrap_or(name)
                    .replace('_', " "),
            );
            events.push(json!({ "event": name, "data": data }));
        };
        let turn = match choice(line.trim(), asked) {
            Some(choice) => assistant.answer(thread, choice),
            None => assistant.ask(thread, &line),
        };
        let reply = turn.user(user).on_event(progress).await;
        spinner.finish_and_clear();
        match reply {
            Ok(mut reply) => {
                asked = reply.status == ReplyStatus::Interrupted;
                reply.text.extend((!as_json).then_some('\n'));
                super::show(&reply, events, as_json)?;
            }
            Err(error) => output::complain(&error.into()),
        }
    }
    Ok(())
}
