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

fn state(job: &JobInfo) -> String {
    match job.exit_code() {
        _ if job.is_running => "running".to_owned(),
        Some(code) => format!("✗ exit {code}"),
        None => "ended".to_owned(),
    }
}

/// Tells of each job that has ended by itself.
pub(super) fn take_in_jobs(app: &mut App, jobs: Vec<JobInfo>) {
    let was_running = |job: &&JobInfo| app.repo.running_jobs().any(|known| known.number == job.number);
    for job in jobs.iter().filter(|job| !job.is_running).filter(was_running).collect::<Vec<_>>() {
        match job.exit_code() {
            Some(code) => {
                app.session.transcript.problem(&format!("Job {} failed: exit {code}. See /jobs.", title(job)))
            }
            None => app.session.transcript.note(&format!("Job {} has ended.", title(job))),
        }
    }
    app.repo.jobs = jobs;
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
            choice(title(job), state(job), UiCommand::Jobs(Some(job.number)))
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
