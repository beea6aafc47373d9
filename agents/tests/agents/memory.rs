//! The three tiers of memory.

use stepgraph::{Graph, MemoryCheckpointer, START, State};
use stepgraph_agents::memory::*;
use stepgraph_agents::model::{Chat, Message, Scripted};

use crate::support::*;

fn words(budget: Budget) -> Memory {
    Memory::new("test")
        .budget(budget)
        .counter(|text| text.split_whitespace().count())
}

fn chatter(turns: usize) -> impl Iterator<Item = Turn> {
    (0..turns).map(|turn| {
        Turn::new(
            ["Ada", "Bo"][turn % 2],
            format!("Small talk number {turn}, on the weather."),
        )
    })
}

#[test]
fn a_context_finds_old_turns_by_their_words_and_by_the_question_before_them() {
    let mut transcript: Transcript = chatter(500).collect();
    let context = |question, transcript: &Transcript| {
        words(Budget::new(20, 40, 0)).context(question, transcript, &Recollection::default())
    };
    // The tree is built here, so that the turns below are added to it one by one.
    assert!(context("weather", &transcript).tokens <= 60);
    transcript.push(Turn::new("Bo", "What instruments do you play?"));
    transcript.push(Turn::new("Ada", "Cello, mostly."));
    transcript.push(Turn::new("Ada", "제주도에서 한 달 살았어요."));
    chatter(500).for_each(|turn| transcript.push(turn));
    assert!(
        context("Which instrument is Ada playing?", &transcript)
            .text
            .contains("Ada: Cello, mostly.")
    );
    assert!(
        context("제주도는 언제 갔지?", &transcript)
            .text
            .contains("한 달 살았어요")
    );
    let rebuilt: Transcript = transcript.turns().iter().cloned().collect();
    assert_eq!(context("cello", &rebuilt), context("cello", &transcript));
}

#[test]
fn only_pinned_facts_pass_the_budget_and_unused_shares_go_to_other_tiers() {
    let allergy = Slot::new("allergy", "allergic to one two three four").pinned();
    let mut transcript: Transcript = [Turn::new("Ada", "Hello").slot(allergy)]
        .into_iter()
        .chain(chatter(100))
        .collect();
    let context = |budget, question: &str, transcript: &Transcript| {
        words(budget).context(question, transcript, &Recollection::default())
    };
    assert_eq!(
        context(Budget::new(1, 1, 1), "weather", &transcript).text,
        "[Facts]\nallergic to one two three four\n"
    );
    assert!((190..=200).contains(&context(Budget::new(90, 20, 90), "weather", &transcript).tokens));
    let long = context(
        Budget::new(50, 50, 0),
        &format!("It begins so. {}", "And on. ".repeat(9000)),
        &transcript,
    );
    assert!(
        long.tokens <= 100
            && long.text.contains("It begins so.")
            && long.text.contains("Small talk")
    );
    transcript.push(Turn::new("Ada", "No, I was wrong").slot(Slot::withdraw("allergy")));
    assert!(
        !context(Budget::default(), "allergy", &transcript)
            .text
            .contains("one two")
    );
}

#[test]
fn the_largest_budget_holds_every_turn() {
    let transcript: Transcript = chatter(50).collect();
    let memory = words(Budget::new(usize::MAX, usize::MAX, usize::MAX));
    let context = memory.context("weather", &transcript, &Recollection::default());
    assert_eq!(context.text.matches("Small talk").count(), 50);
}

#[derive(State, Clone, Default)]
struct Diary {
    user: Option<String>,
    entry: String,
    #[state(append)]
    transcript: Transcript,
    context: Recalled,
}

impl Remembering for Diary {
    fn transcript(&self) -> &Transcript {
        &self.transcript
    }

    fn user(&self) -> Option<&str> {
        self.user.as_deref()
    }

    fn question(&self) -> &str {
        &self.entry
    }

    fn exchange(&self) -> Vec<Turn> {
        let pinned = self
            .entry
            .strip_prefix("pin ")
            .map(|fact| Slot::new("pin", fact).pinned());
        vec![
            pinned
                .into_iter()
                .fold(Turn::new("Me", &self.entry), Turn::slot),
            Turn::new("Diary", ""),
        ]
    }

    fn with_context(context: Recalled) -> DiaryUpdate {
        Self::update().context(context)
    }

    fn with_turns(turns: Vec<Turn>) -> DiaryUpdate {
        Self::update().transcript(turns)
    }
}

/// A new graph for each entry, so that everything is read back from the database.
async fn write(
    memory: &Memory,
    database: &MemoryCheckpointer,
    thread: &str,
    user: &str,
    entry: &str,
) -> Result<String> {
    let mut graph = Graph::<Diary>::builder("diary");
    let (context, remember) = (
        graph.node(memory.context_node()),
        graph.node(memory.remember_node()),
    );
    graph.edge(START, context).edge(context, remember);
    let graph = graph
        .build()?
        .with_checkpointer(database.clone())
        .with_store(database.store());
    Ok(graph
        .thread(thread)
        .start(Diary::update().user(Some(user.into())).entry(entry))
        .await?
        .state()
        .context
        .text
        .clone())
}

#[tokio::test]
async fn a_user_is_remembered_across_threads_until_forgotten() -> Result {
    let (memory, database) = (words(Budget::default()), MemoryCheckpointer::new());
    for entry in [
        "pin no nuts",
        "I saw otters.",
        "I baked bread.",
        "I lost a glove.",
    ] {
        write(&memory, &database, "monday", "ada", entry).await?;
    }
    let later = write(&memory, &database, "tuesday", "ada", "Hello").await?;
    assert!(
        ["no nuts", "otters", "bread"]
            .iter()
            .all(|fact| later.contains(fact)),
        "{later}"
    );
    assert!(
        !later.contains("glove"),
        "the summary is renewed every second exchange"
    );
    assert!(
        write(&memory, &database, "monday", "ada", "And the glove?")
            .await?
            .contains("Me: I lost a glove.")
    );
    assert_eq!(
        write(&memory, &database, "other", "bo", "Hello").await?,
        "[Now]\nHello\n"
    );

    assert_eq!(
        recollect(&database.store(), "ada").await?.summaries.len(),
        2
    );
    assert_eq!(forget(&database.store(), "ada").await?, 3);
    assert_eq!(
        write(&memory, &database, "friday", "ada", "Hello").await?,
        "[Now]\nHello\n"
    );
    Ok(())
}

#[tokio::test]
async fn a_summary_stays_within_its_share_and_a_model_may_write_it() -> Result {
    let (memory, database) = (words(Budget::new(10, 10, 30)), MemoryCheckpointer::new());
    for day in 0..41 {
        write(
            &memory,
            &database,
            "t",
            "ada",
            &format!("On day{day} I walked."),
        )
        .await?;
    }
    let lines = async |user| {
        Result::Ok(
            recollect(&database.store(), user).await?.summaries[0]
                .lines()
                .collect::<Vec<_>>()
                .join(" "),
        )
    };
    let summary = lines("ada").await?;
    assert!(
        summary.split_whitespace().count() <= 30 && summary.contains("day40"),
        "{summary}"
    );

    let memory = memory.summarizer(Chat::new(Scripted::new([Message::assistant(
        "Bo likes walks.",
    )])));
    write(&memory, &database, "u", "bo", "I walked.").await?;
    assert_eq!(lines("bo").await?, "Bo likes walks.");
    Ok(())
}
