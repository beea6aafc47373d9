//! Messages as people type them.

use super::support::*;

/// The share of turns whose intent is right, and of those whose regions are.
async fn score(name: &str) -> Result<(f64, f64)> {
    let (mut talk, mut turns, mut intents, mut places) = (Talk::sample(), 0.0, 0.0, 0.0);
    for (line, cells) in table(name).iter().enumerate() {
        let [message, intent, regions] = &cells[..] else {
            talk.thread = line.to_string();
            continue;
        };
        let reply = talk.ask(message).await?;
        let mut found: Vec<_> = reply
            .needs
            .iter()
            .filter_map(|need| need.region.as_deref())
            .collect();
        let mut wanted: Vec<_> = regions.split(',').filter(|region| *region != "-").collect();
        found.sort_unstable();
        wanted.sort_unstable();
        if json!(reply.intent) != *intent || found != wanted {
            println!(
                "{name}: {message}: {:?} {found:?}, not {intent} {wanted:?}",
                reply.intent
            );
        }
        (turns, intents, places) = (
            turns + 1.0,
            intents + f64::from(json!(reply.intent) == *intent),
            places + f64::from(found == wanted),
        );
    }
    println!("score of {name}: {intents} intents and {places} sets of regions in {turns} turns");
    Ok((intents / turns, places / turns))
}

#[tokio::test]
async fn nine_intents_and_regions_in_ten_are_right() -> Result {
    let scores = [score("intents-a.tsv").await?, score("intents-b.tsv").await?];
    assert!(
        scores
            .iter()
            .all(|(intents, places)| *intents >= 0.9 && *places >= 0.9),
        "{scores:?}"
    );
    Ok(())
}

#[tokio::test]
async fn follow_ups_change_what_they_name_and_keep_the_rest() -> Result {
    let mut talk = Talk::sample();
    let turns = [
        (
            "강남구아파트전세3억5천이상",
            "서울특별시 강남구 아파트 전세 (3억 5천만 원 이상)",
        ),
        (
            "10억 미만으로",
            "서울특별시 강남구 아파트 전세 (3억 5천만 원 이상, 10억 원 미만)",
        ),
        ("오늘 날씨 어때", "부동산 시세"),
        (
            "그중 5~9억",
            "서울특별시 강남구 아파트 전세 (5억 원 이상, 9억 원 이하)",
        ),
        (
            "84㎡ 이하만",
            "서울특별시 강남구 아파트 전세 (5억 원 이상, 9억 원 이하, 전용 84㎡ 이하)",
        ),
        (
            "면적 제한 없이",
            "서울특별시 강남구 아파트 전세 (5억 원 이상, 9억 원 이하):",
        ),
        ("제한 없이", "서울특별시 강남구 아파트 전세:"),
        (
            "10억 이하 말고 이상",
            "서울특별시 강남구 아파트 전세 (10억 원 이상):",
        ),
        (
            "전세는 됐고 월세로 보여줘",
            "서울특별시 강남구 아파트 월세:",
        ),
        (
            "월세 80 이하만",
            "서울특별시 강남구 아파트 월세 (월세 80만 원 이하):",
        ),
        ("보증금 3억인데 대출 얼마나 나와?", "전세자금대출"),
        (
            "전세 2억인데 매매가 3억이야. 위험해?",
            "서울특별시 강남구 아파트 전세:",
        ),
        ("강남 말고 마포", "서울특별시 마포구 아파트 전세:"),
        (
            "전세 말고 월세 100만원 이하",
            "서울특별시 마포구 아파트 월세 (월세 100만 원 이하)",
        ),
        (
            "잠실은?",
            "서울특별시 송파구 잠실동 아파트 월세 (월세 100만 원 이하):",
        ),
        (
            "가나동 아파트 매매 시세",
            "자료에 없는 이름이라 수치를 드리지 못합니다: 「가나동」",
        ),
        (
            "부산 화곡동은?",
            "부산광역시 화곡동 아파트 매매: 자료가 없습니다",
        ),
        ("가나동은?", "자료에 없는 이름"),
        (
            "예산 5억인데 중구 빌라 시세",
            "어느 곳을 말씀하시나요? 대구광역시 중구,",
        ),
        ("대전이요", "대전광역시 중구 연립·다세대 매매 (5억 원 이하)"),
        (
            "Apartments in Jongno-gu between 300 and 500 million won",
            "서울특별시 종로구 apartment sales (at least 300,000,000 won",
        ),
    ];
    for (message, beginning) in turns {
        let text = talk.ask(message).await?.text;
        let mut paragraphs = text.split("\n\n");
        assert!(
            paragraphs.any(|paragraph| paragraph.starts_with(beginning)),
            "{message}: {text}"
        );
    }
    Ok(())
}

#[tokio::test]
async fn no_jumble_of_words_panics() -> Result {
    let pieces = [
        "강남",
        "중구",
        "서울",
        " ",
        "억",
        "5",
        "0",
        "천",
        "만",
        "원",
        "~",
        "이하",
        "대",
        "평",
        "말고",
        "전세",
        "대출",
        "연봉 ",
        "@",
        "é",
        "-gu",
        "in ",
        ".",
        ",",
        "계약서 검토 ",
        "기간",
        "년",
        "%",
        "\n",
        "반",
        "99999999999",
        "m",
        "화곡동",
        "층",
        "타입",
        "월",
        "/",
        "빼고",
        "top",
        "제일 싼 구",
        "가나예시",
        "#",
        "İ",
        "㎡",
        "신축",
        "\u{1112}\u{1161}",
    ];
    let (mut talk, mut random) = (Talk::sample(), fastrand::Rng::with_seed(1));
    for _ in 0..150 {
        let message: String = (0..random.usize(1..12))
            .map(|_| pieces[random.usize(..pieces.len())])
            .collect();
        assert_eq!(
            talk.ask(&message).await.is_ok(),
            !message.trim().is_empty(),
            "{message}"
        );
    }
    Ok(())
}
