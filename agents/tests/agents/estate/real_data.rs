//! On third-party files that may not be committed. `STEPGRAPH_REAL_DATA` names their folder.

use std::path::PathBuf;

use super::support::*;

fn real(path: &str) -> PathBuf {
    PathBuf::from(std::env::var("STEPGRAPH_REAL_DATA").expect("STEPGRAPH_REAL_DATA should be set"))
        .join(path)
}

#[tokio::test]
#[ignore = "needs the real data"]
async fn every_row_of_every_format_is_read() -> Result {
    let provinces = "서울 부산 대구 인천 광주광역시 대전 울산 세종시 경기도 강원 충북 충남 전북 전남 경북 경남 제주도";
    let everywhere = provinces.replace(' ', ", ") + " 아파트 매매";
    let files = [
        ("apt_sale_nationwide_202308_old_layout.csv", 26_509 - 486),
        ("apt_sale_nationwide_202301_trimmed.xlsx", 20_002),
        ("apt_sale_11680_202506.xml", 493 - 46),
    ];
    for (name, deals) in files {
        let data = folder(&[(
            &format!("market/{name}"),
            &std::fs::read(real("estate-formats").join(name))?,
        )]);
        let reply = Talk::on(data.path()).ask(&everywhere).await?;
        assert_eq!(
            (
                reply
                    .market
                    .iter()
                    .map(|figures| figures.count)
                    .sum::<usize>(),
                reply.warnings
            ),
            (deals, vec![]),
            "{name}"
        );
    }
    let data = folder(&[(
        "legal/act.txt",
        &std::fs::read(real(
            "estate-formats/housing_lease_act_20230418_lawgokr.txt",
        ))?,
    )]);
    let cited = Talk::on(data.path())
        .ask("전세금 인상 한도는?")
        .await?
        .articles
        .remove(0);
    assert_eq!(
        (&*cited.law, &*cited.article),
        ("주택임대차보호법", "제7조")
    );
    Ok(())
}

#[tokio::test]
#[ignore = "needs the real data"]
async fn three_questions_in_four_find_their_article_in_the_top_three() -> Result {
    let (mut talk, mut shares) = (Talk::on(real("estate")), Vec::new());
    for name in ["statutes-a.tsv", "statutes-b.tsv", "statutes-c.tsv"] {
        let (questions, mut right) = (table(name), 0);
        for (line, cells) in questions.iter().enumerate() {
            talk.thread = format!("{name} {line}");
            let reply = talk.ask(&cells[0]).await?;
            let cited: Vec<_> = reply
                .articles
                .iter()
                .map(|cited| format!("{} {}", cited.law, cited.article))
                .collect();
            if cells[1]
                .split(',')
                .any(|wanted| cited.iter().take(3).any(|cited| cited == wanted.trim()))
            {
                right += 1;
            } else {
                println!(
                    "{name}: {}: {:?} {cited:?}, not {}",
                    cells[0], reply.intent, cells[1]
                );
            }
        }
        println!("score of {name}: {right} of {}", questions.len());
        shares.push(f64::from(right) / questions.len() as f64);
    }
    assert!(shares.iter().all(|share| *share >= 0.75), "{shares:?}");
    Ok(())
}
