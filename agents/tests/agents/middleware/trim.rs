//! `Trim` and `ClearResults`.

use super::support::*;

/// `u` is the person, `a` an answer, and any other letter a call of that tool with its result.
fn thread(letters: &str) -> Vec<Message> {
    let mut messages = Vec::new();
    for (position, letter) in letters.chars().enumerate() {
        let text = format!("{letter}{position}");
        match letter {
            'u' => messages.push(Message::user(text)),
            'a' => messages.push(Message::assistant(text)),
            _ => {
                let call = ToolCall::new(letter, json!({ "n": position }));
                let result = Message::tool(&call, text);
                messages.extend([Message::assistant("call").calling(call), result]);
            }
        }
    }
    messages
}

async fn sent(middleware: impl Middleware<Dialogue>, letters: &str) -> Result<Vec<Message>> {
    let model = saying("ok");
    let agent = agent(&model).instructions("system").with(middleware);
    let messages = thread(letters);
    let input = Dialogue::update().messages(messages.clone());
    let done = Stored::default().under(&agent).start(input).await?;
    assert_eq!(done.state().messages[..messages.len()], messages);
    Ok(last_request(&model).messages)
}

#[tokio::test]
async fn a_trimmed_request_begins_with_the_person_and_has_whole_rounds() -> Result {
    for (count, letters, expected) in [
        (9, "uau", "system u0 a1 u2"),
        (4, "uauau", "system u2 a3 u4"),
        (0, "uau", "system u2"),
        (5, "uauxxx", "system u2 call x4 call x5"),
        (4, "uauxxx", "system u2 call x5"),
        (1, "uxx", "system u0 call x2"),
    ] {
        let by_tokens = Trim::tokens(count * 10).counter(|_| 10);
        for trim in [Trim::messages(count), by_tokens] {
            assert_eq!(texts(&sent(trim, letters).await?).join(" "), expected);
        }
    }
    Ok(())
}

#[tokio::test]
async fn old_results_are_cleared_only_past_the_threshold() -> Result {
    let clear = |tokens| ClearResults::over(tokens).placeholder("-");
    for (middleware, expected) in [
        (clear(1_000), "x1 y2 x3 x4 x5"),
        (clear(10), "- - x3 x4 x5"),
        (clear(10).keep(0).except(["y"]), "- y2 - - x5"),
    ] {
        assert_eq!(
            results(&sent(middleware, "uxyxxx").await?).join(" "),
            expected
        );
    }
    let messages = sent(clear(10).keep(1).with_arguments(), "uxx").await?;
    let calls = messages.iter().flat_map(|message| &message.tool_calls);
    let arguments: Vec<_> = calls.map(|call| &call.args).collect();
    assert_eq!(arguments, [&json!({}), &json!({ "n": 2 })]);
    Ok(())
}
