//! Writes shaders together with the JSON of `--report`. That lists exactly the shaders that the run has
//! written, however the run ends.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use spirv_nest::reflect::ReflectError;

use crate::batch::Job;
use crate::convert::Conversion;
use crate::failure::{Failure, Result, Status};
use crate::interrupt;
use crate::output::Output;
use crate::report::print_failure;

pub(crate) struct ShaderWriter<'w> {
    conversion: &'w Conversion<'w>,
    report: Option<Arc<HostReport>>,
}

impl<'w> ShaderWriter<'w> {
    /// Runs `work`, and then saves the report at `report`, if there is one.
    pub(crate) fn run(
        conversion: &'w Conversion<'w>,
        report: Option<&Path>,
        work: impl FnOnce(&Self) -> Result<Status>,
    ) -> Result<Status> {
        let start = |path| {
            conversion.make_folder_for(path)?;
            HostReport::start(path)
        };
        let report = report.map(start).transpose()?;
        let writer = Self { conversion, report };
        let status = work(&writer);
        writer.report.map_or(Ok(()), |it| it.save()).and(status)
    }

    /// The record that `make` gives a shader, if there is a report to put it in.
    pub(crate) fn record(
        &self,
        make: impl FnOnce() -> std::result::Result<Value, ReflectError>,
    ) -> Result<Option<Value>> {
        let record = self.report.is_some().then(make);
        record.transpose().map_err(Failure::refused)
    }

    /// Writes a shader and adds its [record](Self::record) to the report. An interrupt cannot come between
    /// the two.
    pub(crate) fn write(&self, job: &Job<'_>, bytes: &[u8], record: Option<Value>) -> Result<()> {
        let Some((report, mut record)) = self.report.as_ref().zip(record) else {
            return self.conversion.write(job, bytes);
        };
        let input = &job.input.path;
        let place = self.conversion.place_of(input);
        record["path"] = input.to_string_lossy().into();
        record["output"] = place.to_string_lossy().into();
        let write = || {
            self.conversion.write(job, bytes)?;
            let mut records = report.records.lock().expect("no job panics");
            records.insert(input.clone(), record);
            Ok(())
        };
        match Output::new(place).file() {
            Some(_) => interrupt::deferred(write),
            None => write(),
        }
    }
}

struct HostReport {
    path: PathBuf,
    /// The record of each shader that has been written, by the path of its input.
    records: Mutex<BTreeMap<PathBuf, Value>>,
}

impl HostReport {
    /// Fails if the report cannot be written, which must be known before any shader is replaced.
    fn start(path: &Path) -> Result<Arc<Self>> {
        let report = Arc::new(Self {
            path: path.to_owned(),
            records: Mutex::default(),
        });
        let output = Output::new(path);
        if output.file().is_some() {
            report.save()?;
            let report = Arc::clone(&report);
            interrupt::before_exit(move || _ = report.save().map_err(print_failure));
        } else {
            output.probe_device()?;
        }
        Ok(report)
    }

    fn save(&self) -> Result<()> {
        // The lock is released before the write, which may have to wait for an interrupt's own save.
        let document = {
            let records = self.records.lock().expect("no job panics");
            json!({"format": 1, "files": records.values().collect::<Vec<_>>()})
        };
        Output::new(&self.path).write(|out| writeln!(out, "{document:#}"))
    }
}
