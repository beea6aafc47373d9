//! The memory's context builder on conversations from standard input, with no model.
//!
//! Each line is `{"turns": [{"speaker", "text", "date"}], "questions": [text]}`, and is answered with a
//! JSON list of contexts of at most 1,000 words and marks. With `--bench`, it prints times instead.

use std::io::BufRead;
use std::time::Instant;

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;
use stepgraph_agents::memory::{Budget, Memory, Recollection, Transcript, Turn};

#[derive(Deserialize)]
struct Conversation {
    turns: Vec<Turn>,
    questions: Vec<String>,
}

fn words_and_marks(text: &str) -> usize {
    // Underscores and combining marks count as marks too, so this never counts less than `\w+|[^\w\s]`.
    let marks = text
        .chars()
        .filter(|letter| !letter.is_alphanumeric() && !letter.is_whitespace())
        .count();
    let pieces = text.split(|letter: char| !letter.is_alphanumeric());
    let words = pieces.filter(|word| !word.is_empty()).count();
    marks + words
}

/// The time of day is not worth its tokens.
fn without_time_of_day(turn: Turn) -> Turn {
    let day = turn.date.rsplit(" on ").next().unwrap_or_default();
    let day = day.to_owned();
    turn.date(day)
}

fn main() -> Result<()> {
    let lines = std::io::stdin().lock().lines();
    let conversations = lines.map(|line| Ok(serde_json::from_str::<Conversation>(&line?)?));
    if std::env::args().any(|argument| argument == "--bench") {
        return bench(&conversations.collect::<Result<Vec<_>>>()?);
    }
    let memory = Memory::new("recall")
        .budget(Budget::new(200, 500, 300))
        .counter(words_and_marks);
    for conversation in conversations {
        let Conversation { turns, questions } = conversation?;
        let transcript: Transcript = turns.into_iter().map(without_time_of_day).collect();
        let mut contexts = Vec::new();
        for question in &questions {
            contexts.push(
                memory
                    .context(question, &transcript, &Recollection::default())
                    .text,
            );
        }
        println!("{}", json!(contexts));
    }
    Ok(())
}

/// Repeats the given turns up to 10,000, and counts tokens with tiktoken.
fn bench(conversations: &[Conversation]) -> Result<()> {
    let memory = Memory::new("recall");
    let earlier = Recollection::default();
    let mut transcript = Transcript::default();
    memory.context(
        "builds the tree and loads the tokenizer",
        &transcript,
        &earlier,
    );
    let mut turns = conversations.iter().flat_map(|each| &each.turns).cycle();
    let mut adding = Vec::new();
    for _ in 0..10 {
        let start = Instant::now();
        turns
            .by_ref()
            .take(1000)
            .for_each(|turn| transcript.push(turn.clone()));
        adding.push(start.elapsed().as_micros() as f64 / 1e3);
    }
    let time = |question: &String| {
        let start = Instant::now();
        std::hint::black_box(memory.context(question, &transcript, &earlier));
        start.elapsed().as_micros() as f64 / 1e3
    };
    let mut building: Vec<_> = conversations
        .iter()
        .flat_map(|each| &each.questions)
        .map(time)
        .collect();
    anyhow::ensure!(
        transcript.turns().len() == 10_000 && !building.is_empty(),
        "give turns and questions"
    );
    building.sort_by(f64::total_cmp);
    let at = |percent: usize| building[building.len() * percent / 100];
    println!(
        "{}",
        json!({ "us_per_turn_by_thousand": adding, "context_ms_median": at(50), "context_ms_p99": at(99) })
    );
    Ok(())
}
