//! Whether a connection to an `Endpoint` may go ahead, and the rules that would let it.

use super::hosts::{Endpoint, NETWORK};
use super::rule::Rule;
use super::verdict::{Verdict, Why};
use crate::protocol::Effect;

/// Each package registry, and the hosts that an installation from it needs.
const REGISTRIES: [(&str, &[&str]); 6] = [
    ("npm", &["registry.npmjs.org", "registry.yarnpkg.com"]),
    ("PyPI", &["pypi.org", "files.pythonhosted.org"]),
    ("crates.io", &["index.crates.io", "static.crates.io", "crates.io"]),
    ("Go", &["proxy.golang.org", "sum.golang.org"]),
    ("RubyGems", &["rubygems.org", "index.rubygems.org"]),
    ("Maven Central", &["repo.maven.apache.org", "repo1.maven.org"]),
];

/// Who wants to connect.
#[derive(Clone, Copy, PartialEq)]
pub enum Visitor {
    Command,
    /// The tool of this name, which reads pages.
    Reader(&'static str),
}

impl Endpoint {
    /// Deny beats ask, and ask beats allow. With no rule it asks, whatever the approval level.
    pub fn judge(&self, rules: &[Rule], visitor: Visitor) -> Verdict {
        let rule_that = |effect| {
            let covers = |rule: &&Rule| match rule.hosts() {
                _ if rule.is_only_about_pages() && visitor == Visitor::Command => false,
                Some(pattern) => pattern.covers(self, effect),
                None => {
                    rule.is_only_about_pages() && effect == Effect::Allow && !self.host.is_private()
                }
            };
            let rule = rules.iter().filter(|rule| rule.written.effect == effect).find(covers)?;
            Some(rule.written.text.clone())
        };
        if let Some(rule) = rule_that(Effect::Deny) {
            Verdict::Deny(rule)
        } else if let Some(rule) = rule_that(Effect::Ask) {
            Verdict::Ask(Why::Rule(rule))
        } else if rule_that(Effect::Allow).is_some() {
            Verdict::Allow
        } else {
            Verdict::Ask(Why::Outside)
        }
    }

    /// The package registry that it belongs to: its name, and all its hosts.
    pub fn registry(&self) -> Option<(&'static str, &'static [&'static str])> {
        let name = self.host.to_string();
        REGISTRIES.into_iter().find(|(_, hosts)| hosts.contains(&name.as_str()))
    }

    /// The rules that a yes stands for. Only a public host's web ports go without saying.
    pub fn rules_to_allow(&self, visitor: Visitor) -> Vec<String> {
        let name = match visitor {
            Visitor::Command => NETWORK,
            Visitor::Reader(tool) => tool,
        };
        if self.host.is_private() || ![80, 443].contains(&self.port) {
            return vec![format!("{name}({self})")];
        }
        match self.registry().filter(|_| visitor == Visitor::Command) {
            Some((_, hosts)) => hosts.iter().map(|host| format!("{name}({host})")).collect(),
            None => vec![format!("{name}({})", self.host)],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::RuleLine;
    use crate::policy::Host;

    fn endpoint(text: &str) -> Endpoint {
        let (host, port) = text.rsplit_once(':').unwrap();
        Endpoint { host: Host::parse(host).unwrap(), port: port.parse().unwrap() }
    }

    fn rule(effect: Effect, text: &str) -> Option<Rule> {
        let line = RuleLine { effect, text: text.into(), source: String::new(), line: None };
        Rule::parse(line, "/h".as_ref(), &[]).ok()
    }

    #[test]
    fn an_allow_rule_covers_what_it_names_and_no_more() {
        for (text, target, is_allowed) in [
            ("network(example.com)", "Example.COM.:8443", true),
            ("network(example.com)", "www.example.com:443", false),
            ("network(example.com:443)", "example.com:22", false),
            ("network(*.example.com)", "a.b.example.com:443", true),
            ("network(*.example.com)", "example.com:443", false),
            ("network(*.example.com)", "badexample.com:443", false),
            ("network(localhost:5432)", "[::1]:5432", true),
            ("network(127.0.0.1:5432)", "localhost:5433", false),
            ("network([fd00::1])", "[fd00::1]:80", true),
            ("network", "example.com:443", true),
            ("*", "example.com:443", false),
        ] {
            let verdict =
                endpoint(target).judge(&[rule(Effect::Allow, text).unwrap()], Visitor::Command);
            assert_eq!(verdict == Verdict::Allow, is_allowed, "{text} {target}");
        }
    }

    #[test]
    fn a_wildcard_allows_no_private_address() {
        let rules = [rule(Effect::Allow, "network(*)").unwrap()];
        let hosts = "0.0.0.0 127.9.9.9 a.localhost 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 \
                     100.64.0.1 [::] [::ffff:10.0.0.1] [fe80::1] [fd00::1]";
        for host in hosts.split(' ') {
            assert_ne!(
                endpoint(&format!("{host}:80")).judge(&rules, Visitor::Command),
                Verdict::Allow,
                "{host}"
            );
        }
    }

    #[test]
    fn deny_beats_ask_and_ask_beats_allow() {
        let rules = [
            rule(Effect::Allow, "network").unwrap(),
            rule(Effect::Ask, "network(*.test)").unwrap(),
            rule(Effect::Deny, "network(b.test)").unwrap(),
        ];
        assert!(matches!(
            endpoint("a.test:80").judge(&rules, Visitor::Command),
            Verdict::Ask(Why::Rule(_))
        ));
        assert!(matches!(endpoint("b.test:80").judge(&rules, Visitor::Command), Verdict::Deny(_)));
    }

    #[test]
    fn a_pattern_that_is_no_host_is_refused() {
        for pattern in ["https://a.test", "a.test/x", "a.*", "*a.test", "a.test:http", "::1"] {
            assert!(rule(Effect::Deny, &format!("network({pattern})")).is_none(), "{pattern}");
        }
    }
}
