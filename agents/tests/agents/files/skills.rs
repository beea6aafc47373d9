//! Finding, listing and loading skills.

use stepgraph_agents::middleware::Skills;

use super::rig::Rig;
use crate::support::{Result, folder, json};

const HAIKU: &str = "---\nname: haiku\ndescription: Writes a haiku.\n---\n\nCount the syllables.\n";

#[tokio::test]
async fn a_skill_is_listed_by_its_description_and_loaded_on_demand() -> Result {
    let disk = folder(&[
        ("haiku/SKILL.md", HAIKU.as_bytes()),
        ("haiku/references/seasons.md", b"spring\nsummer"),
        ("beside.txt", b"private"),
    ]);
    let rig = Rig::new(Skills::under(disk.path())?);
    let loaded = rig.text("load_skill", json!({"name": "haiku"})).await;
    assert!(
        loaded.starts_with("Count the syllables.") && loaded.ends_with("\nreferences/seasons.md")
    );
    assert!(rig.instructions().ends_with("\n- haiku: Writes a haiku."));
    assert!(!rig.instructions().contains("syllables"));

    let page = json!({"name": "haiku", "file": "references/seasons.md", "offset": 1});
    assert_eq!(rig.text("load_skill", page).await, "2\tsummer\n");
    rig.refuses(
        "load_skill",
        json!({"name": "haiku", "file": "../beside.txt"}),
        "leads out",
    )
    .await;
    rig.refuses("load_skill", json!({"name": "sonnet"}), "only haiku")
        .await;
    Ok(())
}

#[tokio::test]
async fn front_matter_is_read_as_people_write_it() -> Result {
    let windows = format!("\u{feff}{}", HAIKU.replace('\n', "\r\n"));
    let old_mac = HAIKU.replace('\n', "\r");
    let forms = [
        (old_mac.as_str(), "Writes a haiku."),
        (windows.as_str(), "Writes a haiku."),
        (
            "\n--- \nname: haiku\ndescription: Use when: it's spring\n---",
            "Use when: it's spring",
        ),
        (
            "---\nname: 'haiku'\ndescription: >\n  Two\n  lines\nmetadata: {v: 1.0}\n---\na\n---",
            "Two lines",
        ),
    ];
    for (text, description) in forms {
        let disk = folder(&[("SKILL.md", text.as_bytes())]);
        let rig = Rig::new(Skills::under(disk.path())?);
        rig.text("load_skill", json!({"name": "haiku"})).await;
        assert!(
            rig.instructions()
                .ends_with(&format!("- haiku: {description}")),
            "{text}"
        );
    }
    Ok(())
}

#[test]
fn a_bad_skill_is_named_and_the_rest_are_kept() -> Result {
    let disk = folder(&[
        ("a/SKILL.md", b"# No front matter"),
        ("b/SKILL.md", b"---\nname: b\n"),
        ("c/SKILL.md", b"---\nname: c\n---\n"),
        ("d/SKILL.md", b"---\nname: d\ndescription: [a, b]\n---\n"),
        ("e/README.md", b""),
        ("f/SKILL.md", b"---\nname: f\ndescription: caf\xe9\n---\n"),
        (
            "g/SKILL.md",
            "---\nname: g\ndescription:\u{a0}x\n---\n".as_bytes(),
        ),
        ("haiku/SKILL.md", HAIKU.as_bytes()),
        ("twin/SKILL.md", HAIKU.as_bytes()),
    ]);
    let skills = Skills::under(disk.path())?;
    assert!(skills.names().eq(["haiku"]));
    let expected = [
        ("a", "must begin with"),
        ("b", "no closing line"),
        ("c", "no `description`"),
        ("d", "line 3"),
        ("e", "no SKILL.md"),
        ("f", "UTF-8"),
        ("g", "no-break space"),
        ("twin", "another skill is named `haiku`"),
    ];
    assert_eq!(skills.problems().len(), expected.len());
    for (problem, (name, reason)) in skills.problems().iter().zip(expected) {
        let folder = format!("{}: ", disk.path().join(name).display());
        assert!(
            problem.starts_with(&folder) && problem.contains(reason),
            "{problem}"
        );
    }
    assert!(Skills::under(disk.path().join("missing")).is_err());
    Ok(())
}

#[tokio::test]
async fn a_later_folder_overrides_a_skill_of_an_earlier_one() -> Result {
    let general = folder(&[("haiku/SKILL.md", HAIKU.as_bytes())]);
    let own = folder(&[(
        "haiku/SKILL.md",
        HAIKU.replace("Count", "Ignore").as_bytes(),
    )]);
    let rig = Rig::new(Skills::under(general.path())?.and_under(own.path())?);
    assert_eq!(
        rig.text("load_skill", json!({"name": "haiku"})).await,
        "Ignore the syllables."
    );
    Ok(())
}
