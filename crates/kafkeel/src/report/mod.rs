//! One directory for each subject that kafkeel reports on, with its text and its JSON.

pub mod apply;
pub mod disks;
pub mod election;
pub mod health;
pub mod lag;
pub mod live;
pub mod load;
pub mod plan;
pub mod probe;
pub mod producers;
pub mod readers;
pub mod restart;
pub mod roll;
pub mod throttle;
pub mod transactions;
pub mod watch;
