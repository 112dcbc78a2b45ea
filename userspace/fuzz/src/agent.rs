//! The lines between tester and agent, and the frames that stand for their events. They are read, and never obeyed.

use std::net::Ipv6Addr;

use wirejudge_tester::agent::{Order, Report, SocketEvent};

use crate::project;

pub fn run(input: &[u8]) {
    if let Ok(order) = serde_json::from_slice::<Order>(input) {
        let line = serde_json::to_string(&order).unwrap();
        assert!(!line.contains(['\r', '\n']));
        assert_eq!(format!("{:?}", serde_json::from_str::<Order>(&line).unwrap()), format!("{order:?}"));
    }
    if let Ok(Report::Event(event)) = serde_json::from_slice(input) {
        let framed = SocketEvent::from_frame(&frame(&event)).unwrap();
        assert_eq!((framed.action, framed.socket, framed.data), (event.action, event.socket, event.data));
    }
    if let Some(event) = SocketEvent::from_frame(input) {
        assert_eq!(SocketEvent::from_frame(&frame(&event)).as_ref(), Some(&event));
        assert_eq!(serde_json::from_str::<SocketEvent>(&serde_json::to_string(&event).unwrap()).unwrap(), event);
    }
}

fn frame(event: &SocketEvent) -> Vec<u8> {
    event.to_frame(Ipv6Addr::LOCALHOST, 1)
}

pub(crate) fn seeds() -> Vec<Vec<u8>> {
    let dialogue = project::code_blocks(|code| code.starts_with("> {")).concat();
    let mut seeds: Vec<Vec<u8>> =
        dialogue.split(|&byte| byte == b'\n').filter_map(|line| Some(line.get(2..)?.into())).collect();
    for line in seeds.clone() {
        if let Ok(Report::Event(event)) = serde_json::from_slice(&line) {
            seeds.push(frame(&event));
            seeds.push(serde_json::to_vec(&Order::Script { calls: vec![event], until: 9 }).unwrap());
        }
    }
    seeds
}
