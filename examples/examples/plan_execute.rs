//! Plans, carries the tasks out in parallel, and plans again until nothing is left.

use stepgraph::{END, Graph, NodeResult, START, State, node};

#[derive(State, Clone, Default)]
struct Job {
    tasks: Vec<String>,
    #[state(append)]
    done: Vec<String>,
}

#[node]
async fn plan(job: &Job) -> NodeResult<JobUpdate> {
    let next: &[&str] = match job.done.len() {
        0 => &["find flights", "find hotels"],
        2 => &["book both"],
        _ => &[],
    };
    Ok(Job::update().tasks(next.iter().map(|&task| task.into()).collect()))
}

#[node]
async fn execute(_: &Job, task: String) -> NodeResult<JobUpdate> {
    Ok(Job::update().done([task]))
}

#[tokio::main]
async fn main() -> stepgraph::Result<()> {
    let mut graph = Graph::builder("job");
    let plan = graph.node(Plan);
    let execute = graph.node(Execute);
    let report = graph.node_fn("report", |job, _| async move {
        println!("{}", job.done.join(", "));
        Ok(Job::update())
    });
    graph
        .edge(START, plan)
        .edge(execute, plan)
        .edge(report, END);
    graph.branch(plan, [execute.id(), report.id()], move |job| {
        if job.tasks.is_empty() {
            report.into()
        } else {
            job.tasks
                .iter()
                .map(|task| execute.send(task.clone()))
                .collect()
        }
    });
    graph.build()?.run(Job::update()).await.map(drop)
}
