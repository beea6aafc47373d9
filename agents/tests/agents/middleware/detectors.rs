//! What the built-in detectors find, and the placeholders that stand for it.

use super::support::*;

/// Returns what the model is sent for `text`, after checking that the thread has the same.
async fn redacted(redact: &Redact, text: &str) -> Result<String> {
    let model = saying("ok");
    let done = Stored::default()
        .say(&agent(&model).with(redact.clone()), text)
        .await?;
    let sent = last_request(&model).messages.remove(0).content;
    assert_eq!(sent, done.state().messages[0].content);
    Ok(sent)
}

fn all() -> Redact {
    let detectors = [
        Detector::email,
        Detector::card,
        Detector::ip,
        Detector::mac,
        Detector::url,
        Detector::key,
    ];
    detectors
        .map(|detector| detector())
        .into_iter()
        .fold(Redact::new(), Redact::replace)
}

#[tokio::test]
async fn common_formats_are_found() -> Result {
    let key = format!("sk-{}", "aB3".repeat(8));
    for (text, expected) in [
        ("to 'o'neil+x@mail.example.org'.", "to '[email]'."),
        ("메일은ada@example.com입니다", "메일은[email]입니다"),
        ("josé@example.com", "[email]"),
        ("4111 1111 1111 1111 12 29", "[card] 12 29"),
        (
            "2026 4111-1111-1111-1111, 3782 822463 10005",
            "2026 [card], [card]",
        ),
        ("카드4111111111111111이에요", "카드[card]이에요"),
        ("at 192.0.2.1:80 or 192.0.2.2.", "at [ip]:80 or [ip]."),
        (
            "[2001:db8::1]:80, addr:2001:db8::2: down",
            "[[ip]]:80, addr:[ip]: down",
        ),
        ("eyJhbGciOiJub25lIn0.eyJzdWIiOiJhZGEifQ.c2ln!", "[key]!"),
        ("Bearer abcdefghij0123456789==, ok", "[key], ok"),
        ("00:00:5e:00:53:af", "[mac]"),
        ("(see https://ada@example.com/a?b=1).", "(see [url])."),
        ("www.example.com, then", "[url], then"),
        (&format!("KEY={key} and \\n{key}"), "KEY=[key] and \\n[key]"),
        (
            "a -----BEGIN PRIVATE KEY-----\nabc\n-----END PRIVATE KEY----- b",
            "a [key] b",
        ),
    ] {
        assert_eq!(
            redacted(&all(), text).await?.replace("[redacted ", "["),
            expected
        );
    }
    Ok(())
}

#[tokio::test]
async fn look_alikes_are_left() -> Result {
    let text = "4111 1111 1111 1112, 1700000000004, 999.1.1.1, 1.2.3.4.5, 12:30:45, std::fmt, \
        Face::add, @ada, a@b, a task-management-application-suite";
    assert_eq!(redacted(&all(), text).await?, text);
    Ok(())
}

#[tokio::test]
async fn masks_and_hashes_are_stable_and_are_not_redacted_again() -> Result {
    let digits = || Detector::pattern("id", "[0-9]+").unwrap();
    let mask = Redact::new().mask(digits());
    assert_eq!(
        redacted(&mask, "4111111111111234 and 12").await?,
        "[redacted id ****1234] and [redacted id ****]"
    );
    assert_eq!(
        redacted(&mask, "[redacted id ****123456]").await?,
        "[redacted id ****[redacted id ****56]]"
    );

    let hashed = redacted(&Redact::new().hash(digits(), "secret"), "17,18,17").await?;
    let hashes: Vec<_> = hashed.split(',').collect();
    assert!(hashes[0] == hashes[2] && hashes[0] != hashes[1], "{hashed}");
    assert_ne!(
        redacted(&Redact::new().hash(digits(), "other"), "17").await?,
        hashes[0]
    );
    Ok(())
}

#[tokio::test]
async fn a_bad_pattern_is_refused_and_bad_ranges_do_no_harm() -> Result {
    assert_eq!(
        Detector::pattern("id", "(").unwrap_err().kind(),
        ErrorKind::Usage
    );
    let wild = Detector::new("x", |text| match text {
        "가나다라" => vec![10..99, 1..2, 6..6, 50..60],
        _ => Vec::new(),
    });
    assert_eq!(
        redacted(&Redact::new().replace(wild), "가나다라").await?,
        "[redacted x]나다[redacted x]"
    );
    Ok(())
}
