# METADATA
# title: Secrets stay out of git
# description: >-
#   No variable that is named like a credential has a plain value, and no variable, command or argument holds a
#   well-known kind of token or key.
# custom:
#   fix: >-
#     Revoke it if it was pushed. Keep it in a Secret, and write `{secret: NAME, key: KEY}` in `envVars`.
package rules.pods.plain_secrets

import data.lib.paths
import data.lib.pods
import data.lib.subject

waivable := true

# No finding repeats the value: findings end up in logs and in comments on pull requests.
findings contains {
	"msg": sprintf("%s has what looks like a secret in the plain variable %s", [subject.name, name]),
	"help": sprintf("keep it in a Secret and write `%s: {secret: NAME, key: KEY}`; revoke it if pushed", [name]),
	"field": "envVars",
	"path": paths.to(container, ["env", index, "name"]),
} if {
	some container in pods.containers
	some index, variable in container.env
	value := variable.value
	name := variable.name
	is_string(value)
	is_string(name)
	_exposed(name, value)
}

findings contains {
	"msg": sprintf("%s has what looks like a secret in its %s", [subject.name, field]),
	"help": "keep it in a Secret and pass it through envVars; revoke it if pushed",
	"field": field,
	"path": paths.to(container, [field]),
} if {
	some container in pods.containers
	some field in ["command", "args"]
	words := container[field]
	regex.match(_shapes, concat(" ", [word | some word in words; is_string(word)]))
}

_exposed(_, value) if {
	count(value) > 10
	regex.match(_shapes, value)
}

_exposed(name, value) if {
	strings.any_suffix_match(upper(name), [
		"TOKEN", "PASSWORD", "PASSWD", "PASSPHRASE", "SECRET", "APIKEY",
		"API_KEY", "ACCESS_KEY", "SECRET_KEY", "PRIVATE_KEY", "ACCOUNT_KEY",
	])
	not _harmless(upper(name), value)
}

_harmless(name, _) if {
	regex.match(`(^|_)(EOS|BOS|EOT|PAD|UNK|SEP|CLS|MASK|STOP|START|END|SPECIAL|IMAGE|PER|FIRST)_TOKEN$`, name)
}

_harmless(name, _) if regex.match(`(^|_)(PULL|TLS)_SECRET$`, name)

# Nothing, a switch, a reference to another variable, a tokenizer's marker or a file's path.
_harmless(_, value) if {
	regex.match(`^(|[01]|(?i:true|false|yes|no|on|off|none|empty)|\$\(\w+\)|<[^<>]*>|(/[a-z0-9._-]+)+)$`, value)
}

_harmless(name, value) if {
	endswith(name, "TOKEN")
	regex.match(`^\d{1,6}$`, value)
}

_shapes := concat("", [
	`\b(hf_[A-Za-z0-9]{30,}|gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{22,}|glpat-[\w-]{20,}|nvapi-[\w-]{30,}`,
	`|sk-(proj-|ant-)[\w-]{20,}|sk-[A-Za-z0-9]{32,}|(AKIA|ASIA)[A-Z0-9]{16}\b|AIza[\w-]{35}|xox[abprs]-[\w-]{10,})`,
	`|-----BEGIN [A-Z ]*PRIVATE KEY-----|://[^\s/:@]*:[^\s/@$][^\s/@]*@`,
])
