//! Wireshark's file `esp_sa`: a line of quoted fields for each security association.

use wirejudge_model::Mistake;

use super::entry::{Entry, after_0x};

/// Where Wireshark's name for an algorithm is not ours. With `ANY`, only the size of the ICV matters.
const NAMES: [(&str, &str); 13] = [
    ("TripleDES-CBC", "3des-cbc"),
    ("AES-GCM", "aes-gcm-16"),
    ("AES-GCM with 8 octet ICV", "aes-gcm-8"),
    ("AES-GCM with 12 octet ICV", "aes-gcm-12"),
    ("AES-GCM with 16 octet ICV", "aes-gcm-16"),
    ("HMAC-SHA-1-96", "hmac-sha1-96"),
    ("HMAC-SHA-256-96", "hmac-sha256-96"),
    ("HMAC-SHA-256-128", "hmac-sha256-128"),
    ("HMAC-SHA-384-192", "hmac-sha384-192"),
    ("HMAC-SHA-512-256", "hmac-sha512-256"),
    ("ANY 96 bit authentication", "hmac-sha1-96"),
    ("ANY 128 bit authentication", "hmac-sha256-128"),
    ("ANY 256 bit authentication", "hmac-sha512-256"),
];

pub fn recognises(text: &str) -> bool {
    lines(text).next().is_some_and(|(_, line)| line.starts_with('"') && line.contains("\",\""))
}

pub fn entries(text: &str) -> Result<Vec<Entry>, Mistake> {
    lines(text).map(|(offset, line)| entry(offset, line)).collect()
}

/// The lines that say something, each with its offset.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let all =
        text.split_inclusive('\n').scan(0, |end, line| Some((std::mem::replace(end, *end + line.len()), line.trim())));
    all.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
}

fn entry(offset: usize, line: &str) -> Result<Entry, Mistake> {
    let fields: Vec<_> = line.split(',').map(|field| field.trim().trim_matches('"')).collect();
    let [_, src, dst, spi, encryption, encryption_key, integrity, integrity_key, ref sequence @ ..] = fields[..] else {
        return Err(Mistake::at(offset, "a line of Wireshark's esp_sa has at least 8 fields"));
    };
    let mut settings = vec![("spi", spi.to_owned()), ("encryption", algorithm(encryption))];
    settings.extend(
        [("src", src), ("dst", dst)].into_iter().filter(|(_, end)| *end != "*").map(|(name, end)| (name, end.into())),
    );
    if encryption != "NULL" {
        settings.push(("encryption_key", key(encryption_key)));
    }
    if !encryption.starts_with("AES-GCM") {
        settings.push(("integrity", if integrity == "NULL" { "none".to_owned() } else { algorithm(integrity) }));
    }
    if integrity.starts_with("HMAC") && !integrity_key.is_empty() {
        settings.push(("integrity_key", key(integrity_key)));
    }
    if let ["64-bit", high] = sequence {
        settings.extend([("esn", "true".to_owned()), ("esn_high", (*high).to_owned())]);
    }
    Ok(Entry { offset, settings: settings.into_iter().map(|(name, text)| (name, (offset, text))).collect() })
}

fn algorithm(field: &str) -> String {
    let name = field.split_once(" [").map_or(field, |(name, _)| name);
    NAMES.into_iter().find(|(theirs, _)| *theirs == name).map_or(name, |(_, ours)| ours).to_owned()
}

/// Without `0x`, the key is the text itself.
fn key(field: &str) -> String {
    if after_0x(field).is_some() { field.to_owned() } else { hex::encode(field) }
}
