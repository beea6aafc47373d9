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
    assert!(reply.warnings[1].contains("line 9: has 2 cells"));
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
            "is not a CSV, Excel, XML or JSON file",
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
    let old = "---\n제목: 주택임대차보호법\n시행일자: 2020-01-01\n---\n##### 제7조 (차임 등의 증감청구권)\n옛 내용\n";
    let new = "\u{feff}주택임대차보호법 ( 약칭: 가 )\r\n[시행 2023. 7. 19.]\r\n제7조(차임 등의 증감청구권) ① 새 내용 <개정 2020. 7. 31.>\r\n제9조제1항에 따른다.\r\n부칙 <제1호>\r\n제1조(차임 증감) 부칙 내용\r\n";
    let data = folder(&[
        ("legal/a.txt", new.as_bytes()),
        ("legal/b.md", old.as_bytes()),
    ]);
    let reply = Talk::on(data.path()).ask("월세 인상 한도").await?;
    assert_eq!(reply.articles.len(), 1);
    assert!(
        reply.text.contains(
            "주택임대차보호법 제7조(차임 등의 증감청구권), 2023-07-19 시행\n  ① 새 내용\n  제9조제1항에 따른다.\n\n"
        ),
        "{}",
        reply.text
    );
    Ok(())
}

/// A saved reply of the API with one sale for each amount, all in one town and month.
fn saved_reply(code: &str, amounts: &[u32], page: u32, total: u32) -> Vec<u8> {
    let mut items = String::new();
    for amount in amounts {
        items += &format!(
            "<item><aptNm>가</aptNm><sggCd>{code}</sggCd><umdNm>대치동</umdNm><excluUseAr>84.9</excluUseAr>\
            <dealYear>2026</dealYear><dealMonth>5</dealMonth><dealDay>1</dealDay><dealAmount>{amount}</dealAmount></item>"
        );
    }
    format!(
        "<response><header><resultCode>000</resultCode></header><body><items>{items}</items>\
        <numOfRows>2</numOfRows><pageNo>{page}</pageNo><totalCount>{total}</totalCount></body></response>"
    )
    .into()
}

#[tokio::test]
async fn an_unreadable_file_is_named_once_and_its_folder_still_answers() -> Result {
    let whole = saved_reply("11680", &[70_000, 80_000], 1, 2);
    let data = folder(&[
        ("market/apt.csv", &cp949(&[HEADER, TWIN].concat())),
        (
            "market/cut.xml",
            &whole[..whole.len() - "</response>".len()],
        ),
        ("market/photo.png", b"\x89PNG"),
    ]);
    #[cfg(unix)]
    std::os::unix::fs::symlink("nowhere", data.path().join("market/zlink.csv"))?;
    let mut talk = Talk::on(data.path());
    let reply = talk.ask("강남구 아파트 매매").await?;
    // The rows that came before the cut do not count either.
    assert_eq!(figures(&reply), (1, 100_000));
    assert!(reply.warnings[0].starts_with("market/cut.xml: is not well-formed"));
    assert!(reply.warnings[1].starts_with("market/photo.png: is not a CSV"));
    #[cfg(unix)]
    assert!(reply.warnings[2].starts_with("market/zlink.csv: cannot be opened"));
    assert!(!reply.text.contains("cut.xml"), "{}", reply.text);

    for message in ["강남구 아파트 매매", "서초구 아파트 매매"] {
        assert_eq!(talk.ask(message).await?.warnings, [""; 0]);
    }
    std::fs::write(data.path().join("market/empty.csv"), "")?;
    let warnings = talk.ask("강남구 아파트 매매").await?.warnings;
    assert!(warnings.len() == 1 && warnings[0].starts_with("market/empty.csv"));
    talk.thread = "another".into();
    assert!(talk.ask("강남구 아파트 매매").await?.warnings.len() >= 3);
    Ok(())
}

#[tokio::test]
async fn a_saved_page_says_so_until_the_other_pages_are_there() -> Result {
    let first = saved_reply("11680", &[90_000, 100_000], 1, 3);
    let reply = gangnam(&[("market/a.xml", &first), ("market/copy.xml", &first)]).await?;
    assert_eq!(figures(&reply), (2, 95_000));
    let start = "market/a.xml: is one page of several, and only 2 of the 3 deals";
    assert!(reply.warnings.len() == 1 && reply.warnings[0].starts_with(start));

    // Equal rows on two pages are two deals.
    let second = saved_reply("11680", &[90_000], 2, 3);
    let reply = gangnam(&[("market/a.xml", &first), ("market/b.xml", &second)]).await?;
    assert_eq!((figures(&reply), reply.warnings.len()), ((3, 93_333), 0));
    Ok(())
}

#[tokio::test]
async fn an_unknown_code_is_named_until_the_official_table_has_it() -> Result {
    let deals = saved_reply("11999", &[90_000, 100_000], 1, 2);
    let table = "법정동코드\t법정동명\t폐지여부\r\n1100000000\t서울특별시\t존재\r\n\
        1199900000\t서울특별시 새터구\t존재\r\n2100000000\t부산직할시\t폐지\r\n";
    let copies = [
        ("법정동코드 전체자료.txt", cp949(table)),
        ("market/codes.csv", table.replace('\t', ",").into()),
    ];
    for (name, bytes) in copies {
        let data = folder(&[("market/new.xml", &deals)]);
        let mut talk = Talk::on(data.path());
        let warnings = talk.ask("강남구 아파트 매매").await?.warnings;
        let start = "market/new.xml: the district code 11999 is unknown";
        assert!(warnings.len() == 1 && warnings[0].starts_with(start));

        std::fs::write(data.path().join(name), bytes)?;
        let reply = talk.ask("새터구 아파트 매매").await?;
        assert_eq!((figures(&reply), reply.warnings.len()), ((2, 95_000), 0));
    }
    Ok(())
}

#[tokio::test]
async fn the_codes_of_new_and_of_renumbered_districts_are_built_in() -> Result {
    let districts = [
        ("41591", "만세구"),
        ("28125", "제물포구"),
        ("12110", "목포시"),
        ("46110", "목포시"),
        ("12330", "광산구"),
        ("42110", "춘천시"),
        ("36110", "세종시"),
    ];
    for (code, name) in districts {
        let data = folder(&[("market/a.xml", &saved_reply(code, &[30_000], 1, 1))]);
        let message = format!("{name} 아파트 매매");
        let reply = Talk::on(data.path()).ask(&message).await?;
        assert_eq!(figures(&reply), (1, 30_000), "{code}");
    }
    Ok(())
}

const SEOUL_SALES: &str = "접수연도,자치구코드,자치구명,법정동코드,법정동명,지번구분,지번구분명,본번,부번,건물명,계약일,물건금액(만원),건물면적(㎡),토지면적(㎡),층,권리구분,취소일,건축년도,건물용도,신고구분
2026,11680,강남구,10600,대치동,1,대지,0012,0003,가,20260501,100000,84.9,0,3,,,1999,아파트,중개거래
2026,11680,강남구,10500,삼성동,1,대지,0007,0000,나,20260502,120000,59.5,0,5,,,0,아파트,직거래
2026,11680,강남구,10500,삼성동,1,대지,0007,0000,나,20260503,150000,59.5,0,6,,20260601,2020,아파트,직거래
2026,11680,강남구,10500,삼성동,1,대지,0009,0000,다,20260504,300000,59.5,0,6,분양권,,0,아파트,직거래
2026,11680,강남구,10500,삼성동,,,,,,20260504,500000,210.5,150,,,,1988,단독다가구,직거래
";

const SEOUL_LEASES: &str = "접수년도,자치구코드,자치구명,법정동코드,법정동명,지번구분코드,지번구분,본번,부번,층,계약일,전월세구분,임대면적,보증금(만원),임대료(만원),건물명,건축년도,건물용도,계약기간,신규계약구분
2026,11680,강남구,10600,대치동,1,대지,0012,0003,3,20260501,전세,84.9,60000,0,가,1999,아파트,26.06~28.06,갱신
2026,11680,강남구,10600,대치동,1,대지,0012,0003,-1,2026-05-09,월세,84.9,5000,200,가,1999,아파트,,신규
";

#[tokio::test]
async fn seouls_open_data_is_read_and_meets_the_ministrys() -> Result {
    let data = folder(&[
        ("market/apt.csv", &cp949(&[HEADER, TWIN].concat())),
        ("market/sales.csv", &cp949(SEOUL_SALES)),
        ("market/leases.csv", &cp949(SEOUL_LEASES)),
    ]);
    let mut talk = Talk::on(data.path());
    let reply = talk.ask("강남구 아파트 매매").await?;
    assert_eq!(figures(&reply), (2, 110_000));
    assert!(reply.warnings.len() == 1 && reply.warnings[0].contains("분양권"));
    let others = [
        ("대치동 아파트 전세", 60_000),
        ("대치동 아파트 월세", 5000),
        ("강남구 단독주택 매매", 500_000),
    ];
    for (message, price) in others {
        assert_eq!(figures(&talk.ask(message).await?), (1, price), "{message}");
    }

    let json = r#"{"tbLnOpendataRtmsV": {"list_total_count": 9, "row": [{"CGG_NM": "강남구", "STDG_NM": "대치동",
        "CTRT_DAY": "20260501", "THING_AMT": "100000", "ARCH_AREA": 84.9, "FLR": 3.0, "RTRCN_DAY": null, "BLDG_USG": "아파트"}]}}"#;
    let reply = gangnam(&[("market/seoul.json", json.as_bytes())]).await?;
    assert_eq!(figures(&reply), (1, 100_000));
    assert!(reply.warnings[0].contains("only 1 of the 9 deals"));
    Ok(())
}

#[tokio::test]
async fn decomposed_hangul_does_not_turn_houses_and_rights_into_apartments() -> Result {
    use unicode_normalization::UnicodeNormalization;

    let decomposed: String = "\u{feff}".chars().chain(SEOUL_SALES.nfd()).collect();
    let reply = gangnam(&[("market/apt.csv", decomposed.as_bytes())]).await?;
    assert_eq!((figures(&reply), reply.warnings.len()), ((2, 110_000), 1));
    Ok(())
}

#[tokio::test]
async fn every_format_gives_the_floor_the_year_built_the_contract_and_the_complex() -> Result {
    // Only the last of these meets all of the conditions.
    let leases = [
        ("나루타운", 20, 2015, "갱신", 10_000),
        ("가람마을", -1, 2015, "갱신", 20_000),
        ("가람마을", 20, 1999, "갱신", 30_000),
        ("가람마을", 20, 2015, "신규", 40_000),
        ("가람마을", 20, 2015, "", 50_000),
        ("가람마을", 20, 2015, "갱신", 60_000),
    ];
    let mut download =
        "시군구,번지,단지명,전용면적(㎡),계약년월,보증금(만원),월세금(만원),층,건축년도,계약구분\n"
            .to_owned();
    let mut seoul = "자치구명,법정동명,본번,부번,건물명,임대면적,계약일,보증금(만원),임대료(만원),층,건축년도,신규계약구분\n".to_owned();
    let mut items = String::new();
    for (name, floor, built, contract, deposit) in leases {
        let terms = format!("{deposit},0,{floor},{built},{contract}\n");
        download += &format!("서울특별시 강남구 대치동,12-3,{name},84.9,202605,{terms}");
        seoul += &format!("강남구,대치동,0012,0003,{name},84.9,20260501,{terms}");
        items += &format!(
            "<item><sggCd>11680</sggCd><umdNm>대치동</umdNm><jibun>12-3</jibun><aptNm>{name}</aptNm><excluUseAr>84.9</excluUseAr>\
            <dealYear>2026</dealYear><dealMonth>5</dealMonth><deposit>{deposit}</deposit><monthlyRent>0</monthlyRent>\
            <floor>{floor}</floor><buildYear>{built}</buildYear><contractType>{contract}</contractType></item>"
        );
    }
    let files = [
        ("market/apt.csv", cp949(&download)),
        ("market/seoul_apt.csv", cp949(&seoul)),
        ("market/reply.xml", format!("<items>{items}</items>").into()),
    ];
    for (name, bytes) in files {
        let data = folder(&[(name, &bytes)]);
        let message = "가람마을 전세 10층 이상, 2010년 이후 준공, 갱신 계약만";
        let reply = Talk::on(data.path()).ask(message).await?;
        assert_eq!(figures(&reply), (1, 60_000), "{name}: {}", reply.text);
    }
    Ok(())
}

/// Excel makes date cells of `2026-05-03` and `2026-05` when it saves a table. These rows are made up.
#[tokio::test]
async fn a_spreadsheets_date_cells_are_read_as_dates() -> Result {
    let workbook = include_bytes!("../../data/estate/date-cells.xlsx");
    let data = folder(&[("market/apt.xlsx", workbook)]);
    let reply = Talk::on(data.path()).ask("강남구 아파트 매매 추이").await?;
    let months: Vec<_> = reply.series.iter().map(|row| &row.month).collect();
    assert_eq!(months, ["2026-05", "2026-06"]);
    assert!(reply.warnings.is_empty(), "{:?}", reply.warnings);
    Ok(())
}
