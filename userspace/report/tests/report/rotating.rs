use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use wirejudge_report::{Readers, RotatingFile};

/// A folder, a file's name in it, and the name it rotates to.
fn place() -> (tempfile::TempDir, PathBuf, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let (path, older) = (folder.path().join("out.log"), folder.path().join("out.log.1"));
    (folder, path, older)
}

fn text(path: &Path) -> String {
    fs::read_to_string(path).unwrap_or_default()
}

fn write_under_header(file: &mut RotatingFile, record: &str) -> std::io::Result<()> {
    file.write_with(|buffer, starts_file| {
        buffer.extend(if starts_file { "#\n" } else { "" }.bytes().chain(record.bytes()));
    })
}

#[test]
fn the_newest_records_are_kept_whole_under_a_header_and_within_the_cap() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20 {
        let (_folder, path, older) = place();
        let cap = random.usize(80..400);
        let mut file = RotatingFile::create(&path, cap as u64, Readers::Default).unwrap();
        let mut all = String::new();
        for number in 0..60 {
            let record = format!("<{number}{}>\n", "x".repeat(random.usize(..30)));
            write_under_header(&mut file, &record).unwrap();
            all += &record;
            let files = [text(&older), text(&path)];
            assert!(files.concat().len() <= cap && files[1].ends_with(&record));
            assert!(
                files.iter().all(|file| file.is_empty() || file.starts_with("#\n<") && file.matches('#').count() == 1)
            );
            assert!(all.ends_with(&files.concat().replace("#\n", "")));
        }
    }
}

#[test]
fn a_record_too_large_for_any_file_costs_no_other() {
    let (_folder, path, older) = place();
    let mut file = RotatingFile::create(&path, 20, Readers::Default).unwrap();
    file.write(b"one\n").unwrap();
    assert_eq!(file.write(&[b'x'; 11]).unwrap_err().kind(), ErrorKind::FileTooLarge);
    file.write(b"two\n").unwrap();
    assert!(text(&path) == "one\ntwo\n" && !older.exists());
}

#[test]
fn only_the_owner_can_read_even_a_file_that_was_there() {
    let (_folder, path, older) = place();
    fs::write(&path, "old").unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o644)).unwrap();
    let mut file = RotatingFile::create(&path, 8, Readers::Owner).unwrap();
    file.write(b"one\n").unwrap();
    file.write(b"two\n").unwrap();
    assert_eq!([text(&older), text(&path)], ["one\n", "two\n"]);
    assert_eq!([older, path].map(|path| path.metadata().unwrap().permissions().mode() & 0o777), [0o600; 2]);
}

#[test]
fn a_link_stays_and_its_target_rotates() {
    let (folder, path, older) = place();
    let link = folder.path().join("link");
    symlink("out.log", &link).unwrap();
    let mut file = RotatingFile::create(&link, 8, Readers::Default).unwrap();
    file.write(b"one\n").unwrap();
    file.write(b"two\n").unwrap();
    assert_eq!([text(&older), text(&path), text(&link)], ["one\n", "two\n", "two\n"]);
}

#[test]
fn the_file_behind_a_descriptor_is_neither_emptied_nor_renamed() {
    let (_folder, path, older) = place();
    fs::write(&path, "old\n").unwrap();
    let open = File::options().append(true).open(&path).unwrap();
    let mut file = RotatingFile::create(format!("/dev/fd/{}", open.as_raw_fd()), 2, Readers::Default).unwrap();
    write_under_header(&mut file, "one\n").unwrap();
    write_under_header(&mut file, "two\n").unwrap();
    assert!(text(&path) == "old\n#\none\ntwo\n" && !older.exists());
}

#[test]
fn the_standard_output_of_another_process_is_not_taken_for_ours() {
    let (_folder, path, _) = place();
    let mut other = Command::new("cat").stdin(Stdio::piped()).stdout(File::create(&path).unwrap()).spawn().unwrap();
    let mut file = RotatingFile::create(format!("/proc/{}/fd/1", other.id()), 2, Readers::Default).unwrap();
    file.write(b"one\n").unwrap();
    other.wait().unwrap();
    assert_eq!(text(&path), "one\n");
}

#[test]
fn a_closed_fifo_is_an_error_until_its_next_reader_comes() {
    let (_folder, path, older) = place();
    assert!(Command::new("mkfifo").arg(&path).status().unwrap().success());
    let open = || File::options().read(true).write(true).open(&path).unwrap();
    let mut reader = open();
    let mut file = RotatingFile::create(&path, 2, Readers::Owner).unwrap();
    let mut received = vec![0; 1 << 16];
    write_under_header(&mut file, "one\n").unwrap();
    reader.read_exact(&mut received[..6]).unwrap();
    drop(reader);
    // A child process that another test is starting may hold the reader for a moment.
    let mut tries = (0..10_000).map(|_| write_under_header(&mut file, "lost\n")).inspect(|_| std::thread::yield_now());
    let error = tries.find_map(Result::err).unwrap();
    assert_eq!(error.kind(), ErrorKind::BrokenPipe);

    let mut reader = open();
    write_under_header(&mut file, "two\n").unwrap();
    let length = reader.read(&mut received).unwrap();
    assert!(received[..length].ends_with(b"#\ntwo\n") && !older.exists());
}

/// Runs itself again under a file size limit, which cuts a write short as a full disk does.
#[test]
fn a_write_cut_short_leaves_no_half_record() {
    if let Some(path) = std::env::var_os("LIMITED_FILE") {
        let mut file = RotatingFile::create(path, 1 << 20, Readers::Default).unwrap();
        file.write(b"one\n").unwrap();
        file.write(&[b'x'; 4096]).unwrap_err();
        file.write(b"two\n").unwrap();
        return;
    }
    let (_folder, path, _) = place();
    let child = Command::new("sh")
        .args(["-c", r#"trap '' XFSZ; ulimit -f 1; exec "$0" a_write_cut_short"#])
        .arg(std::env::current_exe().unwrap())
        .env("LIMITED_FILE", &path)
        .output()
        .unwrap();
    assert!(child.status.success(), "{child:?}");
    assert_eq!(text(&path), "one\ntwo\n");
}
