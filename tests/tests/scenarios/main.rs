//! The recorded scenarios, played against LangGraph's results and through crashes, and the databases
//! of format 2.

mod crashes;
mod format_2;
mod oracle;
mod research;
