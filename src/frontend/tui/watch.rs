//! What is running: a command's output as it comes, and the jobs in the background.

use super::app::App;
use super::panes::output::OutputPane;
use super::panes::picker::{Picker, choice};
use crate::app::protocol::{Answer, Op, Query};
use crate::base::text;
use crate::tools::jobs::JobInfo;
use crate::types::command::UiCommand;

/// Before a frame, takes in what has been printed. More of what is on screen will call `wake`.
pub(super) fn refresh(app: &mut App, wake: &(impl Fn() + Clone + Send + 'static)) {
    app.session.transcript.refresh(wake);
    if let Some(pane) = app.overlay.pane::<OutputPane>() {
        pane.refresh(wake.clone());
    }
}

pub(super) fn title(job: &JobInfo) -> String {
    format!("%{} {}", job.number, text::headline(job.command.trim_end_matches([' ', '&']), 30))
}

/// The list, or the job with this number.
pub(super) fn jobs(app: &mut App, number: Option<usize>) {
    app.look_up(Query::Jobs, move |app, answer| {
        if let Answer::Jobs(jobs) = answer {
            app.repo.jobs = jobs;
            show_jobs(app, number);
        }
    });
}

pub(super) fn show_jobs(app: &mut App, number: Option<usize>) {
    let jobs = &app.repo.jobs;
    let Some(number) = number else {
        let row = |job: &JobInfo| {
            let state = if job.is_running { "running" } else { "ended" };
            choice(title(job), state, UiCommand::Jobs(Some(job.number)))
                .above(job.output.last_lines(1).concat())
        };
        let picker = Picker::new("Jobs", jobs.iter().map(row));
        return app.show(picker.if_empty("No jobs. A command that ends in & becomes one."));
    };
    match jobs.iter().find(|job| job.number == number) {
        Some(job) => app.push(OutputPane::following(&title(job), job.output.clone(), Some(number))),
        None => app.complain(&format!("There is no job %{number}. /jobs lists them.")),
    }
}

pub(super) fn stop_job(app: &mut App, number: usize) {
    if let Some(job) = app.repo.jobs.iter().find(|job| job.number == number) {
        app.session.transcript.note(&format!("Stopped {}", title(job)));
    }
    app.close();
    app.outbox.send(Op::StopJob(number));
}
