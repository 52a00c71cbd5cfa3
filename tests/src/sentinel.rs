use crate::{Server, ServerBinary, wait_until};

/// A primary and a replica that one Sentinel monitors.
pub struct SentinelGroup {
    /// The first starts as the primary.
    pub nodes: [Server; 2],
    /// The Sentinel.
    pub sentinel: Server,
}

impl SentinelGroup {
    /// The group's name in the Sentinel's configuration.
    pub const NAME: &str = "words";

    /// Starts the group, and waits until a failover is possible.
    pub fn start(binary: &ServerBinary, config: &str) -> Self {
        let primary = binary.start(config);
        let replica = primary.start_replica(config);
        Self::monitor([primary, replica])
    }

    /// Starts a Sentinel for a running primary and its replica, and waits until a failover is possible.
    pub fn monitor(nodes: [Server; 2]) -> Self {
        let name = Self::NAME;
        let config = format!(
            "sentinel monitor {name} 127.0.0.1 {} 1\nsentinel down-after-milliseconds {name} 2000\n\
             sentinel failover-timeout {name} 5000",
            nodes[0].port
        );
        let group = Self { sentinel: nodes[0].binary.start_sentinel(&config), nodes };
        group.wait_for_replica();
        group
    }

    /// Waits until the Sentinel sees a replica that is in sync.
    pub fn wait_for_replica(&self) {
        let mut connection = self.sentinel.connect();
        wait_until("the Sentinel sees a replica", || {
            let replicas = connection.run(&format!("SENTINEL REPLICAS {}", Self::NAME)).to_string();
            replicas.contains(r#""flags","slave","#) && replicas.contains(r#""master-link-status","ok""#)
        });
    }

    /// The index of the node that the Sentinel reports as the primary.
    pub fn primary(&self) -> usize {
        let address = self.sentinel.connect().run(&format!("SENTINEL GET-MASTER-ADDR-BY-NAME {}", Self::NAME));
        usize::from(address[1] == self.nodes[1].port.to_string().as_str())
    }

    /// Makes the Sentinel promote the replica while the primary is still up.
    pub fn fail_over(&self) {
        let (before, mut connection) = (self.primary(), self.sentinel.connect());
        wait_until("the failover starts", || connection.try_run(&format!("SENTINEL FAILOVER {}", Self::NAME)) == "OK");
        wait_until("the replica is promoted", || self.primary() != before);
    }
}
