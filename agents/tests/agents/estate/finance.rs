//! Deposit risk and loans, from the person's own figures.

use serde_json::Value;

use super::support::*;

/// What is wrong with a reply, by the notation of `finance.tsv`.
fn fault(reply: &Value, expected: &str) -> Option<String> {
    let is_near = |found: &Value, wanted: &str, tolerance: f64| match wanted.parse::<f64>() {
        Ok(wanted) => found
            .as_f64()
            .is_some_and(|found| (found - wanted).abs() <= tolerance),
        Err(_) => found.is_null(),
    };
    let (risk, loan) = (&reply["risk"], &reply["loan"]);
    let text = reply["text"].as_str().unwrap_or_default();
    let says_low = text.contains("낮음") || text.contains("low risk");
    let is_right = if expected == "ask" {
        risk.is_null() && !says_low && text.contains('?')
    } else if expected == "no" {
        risk.is_null() && loan.is_null()
    } else if expected.contains('=') {
        let mut fields = expected
            .split(' ')
            .filter_map(|field| field.split_once('='));
        fields.all(|(name, wanted)| {
            is_near(&loan[name], wanted, if name == "dsr" { 0.011 } else { 1.0 })
        })
    } else {
        let (ratio, level) = expected.split_once(' ')?;
        is_near(&risk["ratio"], ratio, 0.011)
            && risk["level"].as_str().unwrap_or("-") == level
            && says_low == (level == "low")
    };
    (!is_right).then(|| format!("wanted {expected}, got {risk} {loan}: {text}"))
}

#[tokio::test]
async fn figures_get_their_roles_in_many_wordings() -> Result {
    let mut talk = Talk::new(|settings| settings.policy.ask = false);
    let mut faults = Vec::new();
    for (line, cells) in table("finance.tsv").iter().enumerate() {
        let [message, expected] = &cells[..] else {
            talk.thread = line.to_string();
            continue;
        };
        let reply = serde_json::to_value(talk.ask(message).await?)?;
        faults.extend(fault(&reply, expected).map(|fault| format!("{message}: {fault}")));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    Ok(())
}

#[tokio::test]
async fn a_sum_without_a_role_is_quoted_back_until_it_is_explained() -> Result {
    let mut talk = Talk::sample();
    let reply = talk
        .ask("집값 6억 전세 2억, 그리고 1억7천도 적혀 있던데 안전해?")
        .await?;
    assert!(
        reply.unapplied.iter().any(|words| words.contains("1억7천")),
        "{reply:?}"
    );
    let reply = talk.ask("보증금 1억이면?").await?;
    assert!(reply.text.contains("1억7천"), "{}", reply.text);
    assert_eq!(reply.risk.map(|risk| risk.level), Some(None));
    Ok(())
}

#[tokio::test]
async fn a_limit_names_its_date_and_what_the_table_leaves_out() -> Result {
    let mut talk = Talk::sample();
    let reply = talk.ask("생애최초로 서울 8억 아파트 대출 한도").await?;
    for part in [
        "2025-10-15",
        "생애최초 우대",
        "소득에 따른 한도",
        "가나은행",
    ] {
        assert!(reply.text.contains(part), "{part}: {}", reply.text);
    }
    Ok(())
}

#[tokio::test]
async fn a_table_in_the_data_folder_replaces_the_built_in_one() -> Result {
    let question = "서울 10억 아파트에 대출 1억, 금리 6% 20년이면 한도와 월 상환액은?";
    let zone = |fields: &str| {
        format!(r#"{{"date": "2027-01-01", "dsr": 40, "zones": [{{"name": "전국", {fields}}}]}}"#)
    };
    let tables = [
        (
            zone(r#""share": 55, "stress": 1"#),
            Some(550_000_000),
            "2027-01-01",
        ),
        (zone(r#""share": 0.55, "stress": 1"#), None, "share must be"),
        (
            zone(r#""share": 55, "stress": 1, "places": ["어디"]"#),
            None,
            "`어디`",
        ),
        (
            zone(r#""share": 55, "stress": 1, "places": ["부산"]"#),
            None,
            "없는 지역",
        ),
        (
            zone(r#""share": 55, "stress": 1, "cap": 1"#),
            None,
            "unknown field",
        ),
        ("<html>".into(), None, "loan_limits.json"),
    ];
    for (table, limit, said) in tables {
        let data = tempfile::tempdir()?;
        std::fs::create_dir(data.path().join("loans"))?;
        std::fs::write(
            data.path().join("loans/mortgage.json"),
            include_str!("../../../src/estate/data/sample/loans/mortgage.json"),
        )?;
        std::fs::write(data.path().join("loan_limits.json"), &table)?;
        let reply = Talk::on(data.path()).ask(question).await?;
        let loan = reply.loan.ok_or("no loan figures")?;
        assert_eq!(
            (loan.limit, loan.monthly),
            (limit, Some(716_431)),
            "{table}"
        );
        assert!(reply.text.contains(said), "{table}: {}", reply.text);
    }
    Ok(())
}

#[tokio::test]
async fn no_jumble_of_figures_gives_a_level_that_belies_its_ratio() -> Result {
    let pieces: Vec<_> = "전세|집값|근저당|선순위|대출|연봉|금리|안전해?|한도|3억5|4.9억|0원|5천|9999999억|6000|0%|4.5%|500%|0년|30년|99999년|3명|씩|짜리|없대|말소|아니라|더|깎으면|월|/|,|.|\n|㎡|İ|no|lien|deposit|500m|$3|-2억|paid off|to"
        .split('|')
        .collect();
    let mut talk = Talk::new(|settings| settings.policy.ask = false);
    let mut random = fastrand::Rng::with_seed(7);
    for turn in 0..400 {
        talk.thread = (turn / 8).to_string();
        let mut message = String::from(if turn % 8 == 0 {
            "집값 9억 전세 1억 "
        } else {
            "음 "
        });
        for _ in 0..random.usize(1..9) {
            message += pieces[random.usize(..pieces.len())];
            message += if random.bool() { " " } else { "" };
        }
        let reply = serde_json::to_value(talk.ask(&message).await?)?;
        if reply["risk"]["level"] == "low" {
            assert!(
                reply["risk"]["ratio"]
                    .as_f64()
                    .is_some_and(|ratio| ratio <= 70.0),
                "{message}"
            );
        }
    }
    Ok(())
}
