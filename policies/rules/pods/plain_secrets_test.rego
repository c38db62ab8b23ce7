package rules.pods.plain_secrets_test

import data.lib.fixtures

test_no_variables if _found(fixtures.job) == set()

test_from_a_secret if _found(fixtures.with_container({"env": [{"name": "HF_TOKEN", "valueFrom": {}}]})) == set()

test_harmless if {
	every name, value in {
		"MAX_TOKENS": "4096",
		"MAX_TOKEN": "4096",
		"TOKENIZERS_PARALLELISM": "false",
		"HF_TOKEN_FILE": "/secrets/hf/token",
		"EOS_TOKEN": "</s>",
		"PAD_TOKEN": "[PAD]",
		"SECRET_NAME": "hf",
		"HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
		"HF_TOKEN": "",
		"JUPYTER_TOKEN": "$(OTHER)",
		"DATABASE_URL": "postgres://app:$(DB_PASSWORD)@db:5432/app",
		"MODEL": "ghcr.io/acme/task-specific-model-with-a-long-name:1",
	} {
		_found(_variable(name, value)) == set()
	}
}

test_secrets if {
	every name, value in {
		"HF_TOKEN": "abc",
		"PGPASSWORD": "123456",
		"wandb_api_key": "abc",
		"AWS_SECRET_ACCESS_KEY": "/AbC/dEf",
		"DATABASE_URL": "postgres://app:example@db/app",
		"INNOCENT": _token,
	} {
		_found(_variable(name, value)) == {{
			"msg": sprintf("sft has what looks like a secret in the plain variable %s", [name]),
			"help": sprintf("keep it in a Secret and write `%s: {secret: NAME, key: KEY}`; revoke it if pushed", [name]),
			"field": "envVars",
		}}
	}
}

test_argument if _found(fixtures.with_container({"args": ["--token", _token]})) == {{
	"msg": "sft has what looks like a secret in its args",
	"help": "keep it in a Secret and pass it through envVars; revoke it if pushed",
	"field": "args",
}}

# In two parts, so that secret scanners leave this file alone.
_token := concat("_", ["hf", "abcdefghijklmnopqrstuvwxyzABCDEFGH"])

_variable(name, value) := fixtures.with_container({"env": [{"name": name, "value": value}]})

_found(item) := fixtures.findings("plain_secrets", item)
