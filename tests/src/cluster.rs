use crate::{Server, ServerBinary, command, find_free_port, wait_until};

/// A cluster in which the first primary has every slot.
pub struct Cluster {
    /// The primaries, then the first one's replicas.
    pub nodes: Vec<Server>,
    /// The cluster ID of each node.
    pub ids: Vec<String>,
}

impl Cluster {
    /// Starts the nodes. The other primaries own one slot each, so that they vote in failovers.
    pub fn start(
        binary: &ServerBinary,
        primary_count: usize,
        replica_count: usize,
        config: &dyn Fn() -> String,
    ) -> Self {
        let bus_ports: Vec<_> = (0..primary_count + replica_count).map(|_| find_free_port()).collect();
        let common = "cluster-enabled yes\ncluster-node-timeout 2000\ncluster-allow-replica-migration no";
        let nodes: Vec<_> = bus_ports
            .iter()
            .map(|bus_port| binary.start(&format!("{common}\ncluster-port {bus_port}\n{}", config())))
            .collect();
        let ids: Vec<String> = nodes.iter().map(|node| node.connect().query(command!["CLUSTER", "MYID"])).collect();
        for (index, node) in nodes[..primary_count].iter().enumerate() {
            let (first, last) = if index == 0 { (primary_count - 1, 16383) } else { (index - 1, index - 1) };
            node.connect()
                .run(&format!("CLUSTER SET-CONFIG-EPOCH {} ; CLUSTER ADDSLOTSRANGE {first} {last}", index + 1));
        }
        for (index, node) in nodes.iter().enumerate() {
            for (other, bus_port) in nodes.iter().zip(&bus_ports).take(index) {
                node.connect().run(&format!("CLUSTER MEET 127.0.0.1 {} {bus_port}", other.port));
            }
        }
        let cluster = Self { nodes, ids };
        cluster.wait_for_all("the nodes have met", |view| cluster.ids.iter().all(|id| view.contains(id)));
        for replica in &cluster.nodes[primary_count..] {
            let mut connection = replica.connect();
            connection.run(&format!("CLUSTER REPLICATE {}", cluster.ids[0]));
            wait_until("the replica is in sync", || connection.get_info_field("master_link_status") == "up");
        }
        cluster.wait_for_all("every node lists the replicas", |view| view.matches("slave").count() == replica_count);
        cluster.wait_for_all("the cluster is up", |view| view.contains("cluster_state:ok"));
        cluster
    }

    fn wait_for_all(&self, description: &str, condition: impl Fn(&str) -> bool) {
        for node in &self.nodes {
            let mut connection = node.connect();
            wait_until(description, || {
                condition(&format!("{}{}", connection.run("CLUSTER NODES"), connection.run("CLUSTER INFO")))
            });
        }
    }

    /// The slot of a key.
    pub fn get_slot(&self, key: &str) -> u16 {
        self.nodes[1].connect().query(command!["CLUSTER", "KEYSLOT", key])
    }

    /// Moves a key's slot, with the key if it exists, as `redis-cli --cluster reshard` does.
    pub fn move_slot(&self, key: &str, from: usize, to: usize) {
        let (slot, ids) = (self.get_slot(key), &self.ids);
        let (mut source, mut target) = (self.nodes[from].connect(), self.nodes[to].connect());
        target.run(&format!("CLUSTER SETSLOT {slot} IMPORTING {}", ids[from]));
        source.run(&format!("CLUSTER SETSLOT {slot} MIGRATING {}", ids[to]));
        source.run(&format!("MIGRATE 127.0.0.1 {} {key} 0 60000", self.nodes[to].port));
        for connection in [&mut target, &mut source] {
            connection.run(&format!("CLUSTER SETSLOT {slot} NODE {}", ids[to]));
        }
    }

    /// Moves a key's slot with the atomic migration of Valkey 9 and Redis 8.4, or else with MIGRATE.
    pub fn move_slot_atomically(&self, key: &str, from: usize, to: usize) {
        let (slot, binary) = (self.get_slot(key), &self.nodes[0].binary);
        let (mut source, mut target) = (self.nodes[from].connect(), self.nodes[to].connect());
        if binary.is_valkey() && binary.is_at_least(&[9, 0]) {
            source.run(&format!("CLUSTER MIGRATESLOTS SLOTSRANGE {slot} {slot} NODE {}", self.ids[to]));
        } else if !binary.is_valkey() && binary.is_at_least(&[8, 4]) {
            target.run(&format!("CLUSTER MIGRATION IMPORT {slot} {slot}"));
        } else {
            self.move_slot(key, from, to);
        }
        let exists = format!("EXISTS {key}");
        wait_until("the slot has moved", || {
            target.try_run(&exists).is_number() && !source.try_run(&exists).is_number()
        });
    }
}
