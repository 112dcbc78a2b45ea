//! Keeps the files of a test: its capture, the log of the lab's command, and the drawing of its walk.

use std::fs::{self, File};
use std::io::BufWriter;
use std::path::Path;

use anyhow::{Context, Result};
use wirejudge_model::campaign::TestResult;
use wirejudge_model::{Batch, Event, Port, Record};
use wirejudge_port::file::Writer;

use crate::examiner::Examiner;
use crate::judge;
use crate::transcript::Transcript;

impl Examiner<'_> {
    pub(crate) fn keep(
        &self,
        result: &mut TestResult,
        transcript: &Transcript,
        log: &str,
        port: Port,
        seed: u64,
    ) -> Result<()> {
        let make = || tempfile::Builder::new().prefix("wirejudge-test-").tempdir().ok().map(tempfile::TempDir::keep);
        let folder = self.captures.as_ref().or_else(|| self.temporary.get_or_init(make).as_ref());
        let name = format!("{}.{}.{seed}", result.device, result.id).replace('/', "_");
        let stem = folder.context("cannot make a folder for the capture")?.join(name);
        let write = |extension: &str, write: &dyn Fn(&Path) -> Result<()>| {
            let path = stem.with_added_extension(extension);
            write(&path).with_context(|| format!("cannot write {}", path.display())).map(|()| Some(path))
        };
        result.capture = write("pcapng", &|path| self.write_capture(path, transcript, port))?;
        if !log.is_empty() {
            result.log = write("log", &|path| Ok(fs::write(path, log)?))?;
        }
        if let Some(walk) = &result.walk {
            result.drawing = write("dot", &|path| Ok(fs::write(path, &walk.drawing)?))?;
        }
        Ok(())
    }

    fn write_capture(&self, path: &Path, transcript: &Transcript, port: Port) -> Result<()> {
        let (judge, mut batch) = (&transcript.judge, Batch::default());
        judge::fill(&mut batch, &judge.record, judge.watermark);
        // With these, deadlines pass in a replay as they did in the test.
        let tick = |time| Record { time, port, event: Event::Tick };
        let start = judge.record.first().map_or(transcript.start, |first| first.record.time.min(transcript.start));
        batch.records.insert(0, tick(start));
        batch.records.push(tick(judge.watermark));
        let mut writer = Writer::new(BufWriter::new(File::create(path)?), self.ports.clone())?;
        writer.write_batch(&batch)?;
        writer.finish()?.into_inner()?;
        Ok(())
    }
}
