//! Data files as they are downloaded, re-saved and broken. All rows here are made up.

use super::support::*;

const NOTICE: &str = "\"□ 안내\"\r\n\"\"\r\n\"실거래구분 : 아파트(매매)\"\r\n\"시군구 : 전체\"\r\n";
const HEADER: &str =
    "시군구,단지명,전용면적(㎡),계약년월,계약일,거래금액(만원),층,해제사유발생일\r\n";
const TWIN: &str = "서울특별시 강남구 대치동,가,84.9,202605,1,\"100,000\",3,-\r\n";
const DEAR: &str = "서울특별시 강남구 삼성동,나,59.5,202605,2,\"130,000\",5,-\r\n";
const CANCELLED: &str = "서울특별시 강남구 삼성동,나,59.5,202605,2,\"130,000\",5,26.06.01\r\n";

fn cp949(text: &str) -> Vec<u8> {
    encoding_rs::EUC_KR.encode(text).0.into()
}

async fn gangnam(files: &[(&str, &[u8])]) -> Result<Reply> {
    Talk::on(folder(files).path())
        .ask("강남구 아파트 매매")
        .await
}

fn figures(reply: &Reply) -> (usize, u64) {
    (reply.market[0].count, reply.market[0].mean / 10_000)
}

#[tokio::test]
async fn every_way_of_saving_gives_the_same_deals() -> Result {
    let table = [HEADER, TWIN, TWIN, DEAR].concat();
    let item = |town, amount| {
        format!(
            "<item><aptNm>A&amp;B</aptNm><sggCd>11680</sggCd><umdNm>{town}</umdNm><excluUseAr>84.9</excluUseAr><dealYear>2026</dealYear>\
            <dealMonth>5</dealMonth><dealAmount> {amount}</dealAmount><cdealType> </cdealType></item>"
        )
    };
    let items = [
        item("대치동", "100,000"),
        item("대치동", "100,000"),
        item("삼성동", "130,000"),
    ]
    .concat();
    let utf16: Vec<u8> = format!(
        "\u{feff}{}",
        table.replace(",000", "000").replace(',', "\t")
    )
    .encode_utf16()
    .flat_map(u16::to_le_bytes)
    .collect();
    let files: [(&str, Vec<u8>); 7] = [
        (
            "market/apt.csv",
            cp949(&table.replace("130", "１３０").replace("202605", "202 605")),
        ),
        ("market/download.csv", cp949(&[NOTICE, &table].concat())),
        (
            "market/2026/아파트.CSV",
            format!("\u{feff}{table},,,,,,,\r\n").into(),
        ),
        (
            "market/apt.csv",
            cp949(
                &table
                    .replace(",000", "000")
                    .replace(',', ";")
                    .replace('.', ","),
            ),
        ),
        ("market/apt.txt", utf16),
        (
            "market/apt.csv",
            cp949(
                &table
                    .replace("(만원)", " (원)")
                    .replace(",000", ",000,0000")
                    .replace(",000,0000", "0000000"),
            ),
        ),
        (
            "market/reply.xml",
            format!("<response><body><items>{items}</items></body></response>").into(),
        ),
    ];
    for (name, bytes) in files {
        let reply = gangnam(&[(name, &bytes), ("market/.DS_Store", b"\0")]).await?;
        assert_eq!(
            (figures(&reply), reply.warnings.len()),
            ((3, 110_000), 0),
            "{name}"
        );
    }
    Ok(())
}

#[tokio::test]
async fn overlapping_downloads_count_once_and_a_later_cancellation_holds() -> Result {
    let first = cp949(&[NOTICE, HEADER, TWIN, TWIN, DEAR].concat());
    let second = cp949(&[NOTICE, HEADER, TWIN, CANCELLED, &TWIN.replace(",1,", ",9,")].concat());
    let trimmed = cp949(
        "시군구,전용면적(㎡),계약년월,거래금액(만원)\n서울특별시 강남구 대치동,84.90,202605,100000\n",
    );
    assert_eq!(
        figures(&gangnam(&[("market/a.csv", &first), ("market/a (1).csv", &first)]).await?),
        (3, 110_000)
    );
    let all: [(&str, &[u8]); 3] = [
        ("market/a.csv", &first),
        ("market/b.csv", &second),
        ("market/apt.csv", &trimmed),
    ];
    assert_eq!(figures(&gangnam(&all).await?), (3, 100_000));
    assert_eq!(
        figures(&gangnam(&[("market/pasted.csv", &[first, second].concat())]).await?),
        (3, 100_000)
    );
    Ok(())
}

#[tokio::test]
async fn an_unreadable_row_is_reported_with_its_line() -> Result {
    let text = [
        NOTICE,
        HEADER,
        TWIN,
        "\r\n",
        &DEAR.replace("130,000", "십삼억"),
        "서울특별시 강남구 대치동,가\r\n",
    ]
    .concat();
    let reply = gangnam(&[("market/a.csv", &cp949(&text))]).await?;
    assert_eq!(figures(&reply), (1, 100_000));
    assert_eq!(
        reply.warnings[0],
        "market/a.csv, line 8: cannot read 거래금액 \"십삼억\""
    );
    assert!(reply.text.contains("line 9: has 2 cells"));
    Ok(())
}

#[tokio::test]
async fn a_wrong_file_is_named_with_its_cause() {
    let table = [HEADER, TWIN].concat();
    let cases: [(&str, Vec<u8>, &str); 7] = [
        ("market/apt.csv", table.clone().into(), "--encoding"),
        (
            "market/deals.csv",
            cp949(&table),
            "does not say its property type",
        ),
        (
            "market/apt.csv",
            cp949(&table.replace("거래금액", "값")),
            "has no column 거래금액",
        ),
        (
            "market/apt.csv",
            b"id,name\n1,x\n".into(),
            "is not a table of deals",
        ),
        (
            "market/apt.xlsx",
            b"PK".into(),
            "cannot be read as a spreadsheet",
        ),
        (
            "market/apt.xml",
            b"<response><items><item>".into(),
            "cut short",
        ),
        (
            "market/photo.png",
            b"\x89PNG".into(),
            "is not a CSV, Excel or XML file",
        ),
    ];
    for (name, bytes, complaint) in cases {
        let message = gangnam(&[(name, &bytes)]).await.unwrap_err().to_string();
        assert!(
            message.starts_with(name) && message.contains(complaint),
            "{message}"
        );
    }
}

#[tokio::test]
async fn one_source_failing_leaves_the_others_and_a_changed_file_is_searched_again() -> Result {
    let data = folder(&[
        ("market/apt.csv", &cp949(&[HEADER, TWIN].concat())),
        ("loans/jeonse.json", b"<html>"),
    ]);
    let mut talk = Talk::on(data.path());
    let reply = talk.ask("강남구 아파트 대출").await?;
    assert!(
        figures(&reply) == (1, 100_000)
            && reply.warnings[0].starts_with("loans/jeonse.json: is not JSON")
    );
    std::fs::write(
        data.path().join("market/apt.csv"),
        cp949(&[HEADER, TWIN, DEAR].concat()),
    )?;
    assert_eq!(
        figures(&talk.ask("강남구 아파트 시세").await?),
        (2, 115_000)
    );
    Ok(())
}

#[tokio::test]
async fn the_later_version_of_a_statute_counts_and_its_addenda_do_not() -> Result {
    let old = "---\n제목: 가상법\n시행일자: 2020-01-01\n---\n##### 제7조 (차임 등의 증감청구권)\n옛 내용\n";
    let new = "\u{feff}가상법 ( 약칭: 가 )\r\n[시행 2023. 7. 19.]\r\n제9조(차임 등의 증감청구권) ① 새 내용 <개정 2020. 7. 31.>\r\n제9조제1항에 따른다.\r\n부칙 <제1호>\r\n제1조(차임 증감) 부칙 내용\r\n";
    let data = folder(&[
        ("legal/a.txt", new.as_bytes()),
        ("legal/b.md", old.as_bytes()),
    ]);
    let reply = Talk::on(data.path()).ask("월세 인상 한도").await?;
    assert_eq!(reply.articles.len(), 1);
    assert!(
        reply.text.starts_with(
            "가상법 제9조(차임 등의 증감청구권), 2023-07-19 시행\n  ① 새 내용\n  제9조제1항에 따른다.\n\n"
        ),
        "{}",
        reply.text
    );
    Ok(())
}
