//! Reviewing leases: clauses in many wordings, the words around them, follow-ups and files.

use std::collections::BTreeSet;
use std::io::{Cursor, Write};

use stepgraph::AnyGraph;
use stepgraph_agents::estate::LeaseFile;
use stepgraph_agents::model::{Message, Part};

use super::support::*;

const TRAP: &str = "임차인은 전입신고를 하지 않는다.";

/// Printed by Chromium from a page of four clauses, with wrapped lines and a word in bold.
const PDF: &[u8] = include_bytes!("../../data/estate/lease.pdf");

fn found(reply: &Reply) -> Vec<(&str, &str)> {
    let findings = reply.findings.iter();
    findings
        .map(|finding| (&*finding.clause, &*finding.article))
        .collect()
}

fn articles(reply: &Reply) -> Vec<&str> {
    found(reply)
        .into_iter()
        .map(|(_, article)| article)
        .collect()
}

async fn review_file(name: &str, bytes: &[u8]) -> Result<Reply> {
    let mut message = String::from("봐주세요");
    LeaseFile::from_bytes(name, bytes)?.attach_to(&mut message);
    Talk::sample().ask(&message).await
}

fn archive(name: &str, content: &str) -> Result<Vec<u8>> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    archive.start_file(name, zip::write::SimpleFileOptions::default())?;
    archive.write_all(content.as_bytes())?;
    Ok(archive.finish()?.into_inner())
}

#[tokio::test]
async fn traps_are_found_and_their_fair_look_alikes_are_not() -> Result {
    let mut talk = Talk::sample();
    let mut wrong = Vec::new();
    for (number, row) in table("clauses.tsv").iter().enumerate() {
        talk.thread = number.to_string();
        let reply = talk.ask(&format!("계약서 검토해줘\n{}", row[1])).await?;
        let expected: BTreeSet<_> = row[0]
            .split(' ')
            .filter(|article| *article != "-")
            .collect();
        if reply.intent != Intent::ContractReview
            || BTreeSet::from_iter(articles(&reply)) != expected
        {
            wrong.push(format!("{}: {:?}", row[1], articles(&reply)));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
    Ok(())
}

#[tokio::test]
async fn clauses_are_told_apart_in_any_layout() -> Result {
    let layouts = [
        "계약서 봐줘\n1. 기간은 2년으로 한다\n2. 전입신고 불가\n3. 월세는 매년 7.5% 인상",
        "특약 검토좀 1) 기간 2년 2) 전입신고 불가 3) 월세는 매년 7.5% 인상",
        "계약서 검토: 기간 2년, 전입신고 불가, 월세는 매년 7.5% 인상",
        "계약서 검토 부탁: 기간 2년 / 전입신고 불가 / 월세는 매년 7.5% 인상",
        "이거 괜찮은지 봐줘\r\n- 기간 2년\r\n- 전입신고 불가\r\n- 월세는 매년 7.5% 인상\r\n감사합니다",
        "계약서 리뷰해줘 제1조(전입) ① 전입신고 불가 ② 월세는\n매년 7.5% 인상",
    ];
    for message in layouts {
        let reply = Talk::sample().ask(message).await?;
        let expected = [
            ("전입신고 불가", "제3조"),
            ("월세는 매년 7.5% 인상", "제7조"),
        ];
        assert_eq!(found(&reply), expected, "{message}");
        assert!(
            reply.unapplied.is_empty(),
            "{message}: {:?}",
            reply.unapplied
        );
    }
    Ok(())
}

#[tokio::test]
async fn one_clause_is_lifted_out_of_a_question() -> Result {
    let questions = [
        (
            "특약에 \"월세 1회 연체시 즉시 퇴거\" 라는데 괜찮은거임?",
            "월세 1회 연체시 즉시 퇴거",
        ),
        (
            "계약서에 갱신요구권 포기한다고 되어있는데 유효한가요",
            "갱신요구권 포기한다",
        ),
        (
            "임차인은 확정일자를 받지 않는다. 이 조항 괜찮나요?",
            "임차인은 확정일자를 받지 않는다.",
        ),
        (
            "My lease says the tenant can't register residence. Is that legal?",
            "the tenant can't register residence.",
        ),
    ];
    for (question, clause) in questions {
        let reply = Talk::sample().ask(question).await?;
        assert_eq!(reply.findings.len(), 1, "{question}");
        assert_eq!(reply.findings[0].clause, clause);
    }
    Ok(())
}

#[tokio::test]
async fn other_questions_about_leases_are_no_review() -> Result {
    for question in [
        "계약서를 안 썼는데 문제 없나요?",
        "계약서 쓸 때 뭘 확인해야 해?",
        "전세 계약서에 확정일자 안 받으면 어떻게 돼?",
        "집주인이 월세 10% 올려달래요 이거 불법 아닌가요?",
        "이 계약 괜찮은지 봐줘 매매가 5억 전세 4억 근저당 1억",
        "전세 3억 계약서 작성해줘",
        "집주인이 보증금을 안 돌려준다.\n연락도 없다.\n어떻게 해야 돼?",
    ] {
        assert_ne!(
            Talk::sample().ask(question).await?.intent,
            Intent::ContractReview,
            "{question}"
        );
    }
    Ok(())
}

#[tokio::test]
async fn a_review_that_finds_nothing_says_what_it_checked_and_what_it_did_not_judge() -> Result {
    let message =
        "Please review this lease.\n1. 기간은 2년으로 한다.\n2. 임차인은 손님을 재울 수 없다.";
    let reply = Talk::sample().ask(message).await?;
    assert!(reply.findings.is_empty() && reply.articles.is_empty());
    for part in [
        "Checked: the two-year term",
        "does not vouch",
        "손님을 재울 수 없다",
    ] {
        assert!(reply.text.contains(part), "{}", reply.text);
    }
    assert!(!reply.text.contains("safe"));

    let reply = Talk::sample().ask("전세 계약서 좀 봐주세요").await?;
    assert!(
        reply.text.contains("검토할 조항을 찾지 못했습니다"),
        "{}",
        reply.text
    );
    Ok(())
}

#[tokio::test]
async fn a_statute_that_is_not_held_is_named_and_not_cited() -> Result {
    let reply = Talk::sample()
        .ask("계약서 검토해줘\n모든 수리는 임차인이 부담한다.")
        .await?;
    assert_eq!(reply.findings[0].law, "민법");
    assert!(reply.articles.is_empty() && reply.text.contains("가진 법령에는 이 조문이 없습니다"));
    Ok(())
}

#[tokio::test]
async fn an_article_of_the_sample_is_cited_despite_the_note_in_its_name() -> Result {
    let message = format!("계약서 검토해줘\n{TRAP}");
    let reply = Talk::sample().ask(&message).await?;
    assert_eq!(reply.articles.len(), 2);
    assert!(!reply.text.contains("조문이 없습니다"), "{}", reply.text);
    Ok(())
}

#[tokio::test]
async fn a_draft_that_the_person_brings_is_reviewed() -> Result {
    for request in [
        "집주인이 보낸 계약서 초안입니다",
        "부동산이 만들어준 건데 호구 잡힌 건가요",
        "계약서 양식인데 이상한 부분 짚어줘",
        "Here is the draft lease, flag any bad clauses",
    ] {
        let message = format!("{request}\n- {TRAP}\n- 기간은 2년으로 한다.");
        let reply = Talk::sample().ask(&message).await?;
        assert_eq!(found(&reply), [(TRAP, "제3조")], "{request}");
    }
    Ok(())
}

#[tokio::test]
async fn follow_ups_name_a_clause_change_a_figure_or_add_a_clause() -> Result {
    let mut talk = Talk::sample();
    talk.ask("특약 검토해줘 1) 전입신고 불가 2) 월세는 매년 7% 인상 3) 흡연 금지")
        .await?;
    assert_eq!(articles(&talk.ask("2번은 왜 문제야?").await?), ["제7조"]);
    assert!(
        talk.ask("9번은?")
            .await?
            .text
            .contains("9번 조항을 찾지 못했습니다")
    );
    let changed = talk.ask("2번을 4%로 바꾸면?").await?;
    assert!(
        changed.findings.is_empty() && changed.text.contains("매년 4% 인상"),
        "{}",
        changed.text
    );
    assert_eq!(articles(&talk.ask("그럼 6%면?").await?), ["제7조"]);
    assert_eq!(
        articles(&talk.ask("이건? 임차인은 확정일자를 받지 않는다").await?),
        ["제3조의2"]
    );
    assert_eq!(
        talk.ask("강남구 아파트 전세 시세").await?.intent,
        Intent::MarketInquiry
    );
    Ok(())
}

#[tokio::test]
async fn a_review_is_reused_for_the_same_clauses_and_never_by_another_user() -> Result {
    let mut talk = Talk::sample();
    talk.user = Some("ada");
    let first = talk.ask(&format!("계약서 검토해줘\n{TRAP}")).await?;
    let respaced = format!("이 특약 다시 봐주세요: {}", TRAP.replace(' ', "  "));
    let again = talk.ask(&respaced).await?;
    assert_eq!(
        (actions(&first), actions(&again)),
        (vec![Action::Searched], vec![Action::Reused])
    );
    assert_eq!(first.findings, again.findings);
    let other = talk
        .ask("계약서 검토해줘\n임차인은 전입신고를 한다.")
        .await?;
    assert_eq!(
        (actions(&other), other.findings),
        (vec![Action::Searched], vec![])
    );

    (talk.thread, talk.user) = ("other".into(), Some("bo"));
    assert_eq!(actions(&talk.ask(&respaced).await?), [Action::Searched]);
    Ok(())
}

#[tokio::test]
async fn a_lease_is_read_from_text_docx_and_pdf() -> Result {
    let utf16: Vec<u8> = format!("\u{feff}{TRAP}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for bytes in [TRAP.as_bytes(), &encoding_rs::EUC_KR.encode(TRAP).0, &utf16] {
        assert_eq!(
            found(&review_file("a.txt", bytes).await?),
            [(TRAP, "제3조")]
        );
    }

    let document = "<w:document><w:tbl><w:tr><w:tc><w:p><w:r><w:t>계약기간</w:t></w:r></w:p></w:tc>\
        <w:tc><w:p><w:r><w:t>1년</w:t></w:r></w:p></w:tc></w:tr></w:tbl>\
        <w:p><w:r><w:t>전입 &amp; 확정</w:t></w:r><w:r><w:t>일자 불가</w:t></w:r></w:p>\
        <w:p><w:del><w:r><w:delText>갱신 불가</w:delText></w:r></w:del></w:p></w:document>";
    let docx = review_file("a.docx", &archive("word/document.xml", document)?).await?;
    assert_eq!(articles(&docx), ["제4조", "제3조", "제3조의2"]);
    assert_eq!(docx.findings[1].clause, "전입 & 확정일자 불가");

    assert_eq!(
        articles(&review_file("a.pdf", PDF).await?),
        ["제3조", "제7조", "제6조의3"]
    );
    Ok(())
}

#[test]
fn a_file_that_cannot_be_read_is_refused_with_the_cause() -> Result {
    let mut scan = lopdf::Document::load_mem(PDF)?;
    let page = scan.get_pages()[&1];
    scan.change_page_content(page, b"0 0 10 10 re f".to_vec())?;
    let mut scan_bytes = Vec::new();
    scan.save_to(&mut scan_bytes)?;

    let files = [
        (scan_bytes, "as a scan is"),
        (b"%PDF-1.7 and no more".to_vec(), "damaged"),
        (b"PK\x03\x04 and no more".to_vec(), "damaged docx"),
        (archive("Contents/section0.xml", "<a/>")?, "HWPX"),
        (
            archive("word/document.xml", &" ".repeat(17 << 20))?,
            "16 MiB unpacked",
        ),
        (b"\xd0\xcf\x11\xe0".to_vec(), "HWP"),
        (b"\x89PNG\r\n".to_vec(), "picture"),
        (vec![0, 1, 2, 0xff], "not text"),
        (Vec::new(), "empty"),
        (vec![b'a'; 90_001], "too long"),
        (vec![b'a'; 17 << 20], "over 16 MiB"),
    ];
    for (bytes, cause) in files {
        let error = LeaseFile::from_bytes("mine", &bytes)
            .unwrap_err()
            .to_string();
        assert!(error.contains("mine") && error.contains(cause), "{error}");
    }
    let missing = LeaseFile::open(folder(&[]).path().join("gone.pdf")).unwrap_err();
    assert!(missing.to_string().contains("gone.pdf"));
    Ok(())
}

#[tokio::test]
async fn a_served_message_may_carry_files_and_one_that_fails_is_named() -> Result {
    let message = Message::user("")
        .with_part(Part::file("lease.pdf", "application/pdf", PDF))
        .with_part(Part::file("photo.png", "image/png", &b"\x89PNG\r\n"[..]));
    let graph = AnyGraph::from(Talk::sample().assistant.graph());
    let outcome = graph
        .thread("t")
        .start(json!({ "messages": [message] }))
        .await?;
    let reply = outcome.values()?["reply"].clone();
    assert_eq!(reply["findings"].as_array().map(Vec::len), Some(3));
    assert!(
        reply["text"]
            .to_string()
            .contains("photo.png: it is a picture"),
        "{reply}"
    );
    Ok(())
}

#[tokio::test]
async fn odd_text_never_fails_a_review() -> Result {
    let parts = [
        "제1조(",
        ")",
        "1.",
        "①",
        "\n",
        " ",
        "\"",
        "'",
        "임차인은",
        "갱신",
        "if ",
        "and the tenant shall ",
        "않",
        "다",
        "고",
        ",",
        "㈜",
        "İ",
        "%",
        "2026.1.1",
        "~",
        "?",
        "<file name=\"a\">",
        "</file>",
    ];
    let mut random = fastrand::Rng::with_seed(7);
    let mut talk = Talk::sample();
    for round in 0..100 {
        talk.thread = round.to_string();
        let noise: String = (0..40)
            .map(|_| parts[random.usize(..parts.len())])
            .collect();
        let reply = talk
            .ask(&format!("계약서 검토해줘\n{TRAP}\n\n{noise}"))
            .await?;
        assert!(found(&reply).contains(&(TRAP, "제3조")), "{noise}");
    }
    Ok(())
}

#[tokio::test]
#[ignore = "needs the real data"]
async fn real_data_the_standard_form_raises_nothing() -> Result {
    let folder = std::path::PathBuf::from(std::env::var("STEPGRAPH_REAL_DATA")?);
    let form = std::fs::read_to_string(folder.join("estate-more/standard_lease.txt"))?;
    for text in [form.clone(), form.replace('\n', " ")] {
        let reply = review_file("form.txt", text.as_bytes()).await?;
        assert!(
            reply.findings.is_empty() && !reply.text.contains('“'),
            "{}",
            reply.text
        );
    }
    Ok(())
}
