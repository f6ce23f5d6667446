"""Compares the settings that Spring Boot and eurekapeer resolve from the same files.

Each case is [files, optional environment, optional arguments]. Both programs run in the directory
of the files: Spring finds them by its default search, and eurekapeer gets one through --config.
"""

import re

import pytest

from support.commands import run_command
from support.processes import REGISTRY_BINARY
from support.stock import SPRING_SCRIPT


def format_revision(revision, extra_lines=""):
    """Returns a `revision` setting that is valid in both YAML and properties syntax."""
    return f"eurekapeer.revision: {revision}\n{extra_lines}"


def format_active_profiles(names):
    return f"spring.profiles.active: {names}\n"


def format_conditional_document(condition, revision, key="on-profile"):
    return f"---\nspring.config.activate.{key}: {condition}\n{format_revision(revision)}"


YML = "application.yml"
KUBERNETES_ENV = {"KUBERNETES_SERVICE_HOST": "192.0.2.1", "KUBERNETES_SERVICE_PORT": "443"}
CASES = {
    "properties over yml": [
        {
            YML: format_revision("a", "server.port: 1"),
            "application.properties": format_revision("b"),
        }
    ],
    "yml over yaml": [
        {YML: format_revision("a"), "application.yaml": format_revision("b", "server.port: 1")}
    ],
    "the config directory": [
        {YML: format_revision("a"), "config/application.yml": format_revision("b")}
    ],
    "a profile's properties": [
        {
            YML: format_revision("a", format_active_profiles("p")),
            "application-p.properties": format_revision("b"),
        }
    ],
    "a profile over another format": [
        {
            YML: format_active_profiles("p"),
            "application.properties": format_revision("a"),
            "application-p.yml": format_revision("b"),
        }
    ],
    "a profile over the config directory": [
        {
            YML: format_active_profiles("p"),
            "config/application.yml": format_revision("a"),
            "application-p.yml": format_revision("b"),
        }
    ],
    "the last profile": [
        {
            YML: format_active_profiles("q,p"),
            "application-p.yml": format_revision("a"),
            "application-q.properties": format_revision("b"),
        }
    ],
    "the default profile": [
        {YML: format_revision("a"), "application-default.yml": format_revision("b")}
    ],
    "nested profile groups": [
        {
            YML: format_active_profiles("p") + "spring.profiles.group: {p: [q, r], q: s}\n",
            "application-r.yml": format_revision("a"),
            "application-s.yml": format_revision("b", "server.port: 1"),
        }
    ],
    "includes": [
        {
            YML: format_active_profiles("p") + "spring.profiles.include: q\n",
            "application-p.yml": format_revision("a"),
            "application-q.yml": format_revision("b", "server.port: 1"),
        }
    ],
    "brackets": [
        {
            YML: format_revision("a", format_active_profiles("p,q"))
            + format_conditional_document("p & (r | q)", "b")
            + format_conditional_document("'!(p)'", "c")
        }
    ],
    "a list of conditions": [
        {
            YML: format_revision("a", format_active_profiles("q"))
            + format_conditional_document("[p, q]", "b")
        }
    ],
    "cloud platform mismatch": [
        {
            YML: format_revision("a")
            + format_conditional_document("kubernetes", "b", "on-cloud-platform")
        }
    ],
    "cloud platform match": [
        {
            YML: format_revision("a")
            + format_conditional_document("kubernetes", "b", "on-cloud-platform")
        },
        KUBERNETES_ENV,
    ],
    "documents in properties": [
        {
            "application.properties": format_revision("a")
            + "#"
            + format_conditional_document("p", "b")
            + "#"
            + format_conditional_document("q", "c")
        },
        {"SPRING_PROFILES_ACTIVE_0": "p", "SPRING_PROFILES_ACTIVE_1": "r"},
    ],
    "bootstrap": [
        {YML: format_revision("a"), "bootstrap.yml": format_revision("b", "server.port: 1")},
        {"SPRING_CLOUD_BOOTSTRAP_ENABLED": "true"},
    ],
    "a profile from bootstrap": [
        {
            YML: format_revision("a"),
            "bootstrap.properties": format_active_profiles("p"),
            "application-p.yml": format_revision("b"),
        },
        {"SPRING_CLOUD_BOOTSTRAP_ENABLED": "true"},
    ],
    "a location": [
        {
            "x.yml": format_revision("a", "server.port: 1"),
            "y/application.properties": format_revision("b"),
        },
        {},
        ["--spring.config.location=x.yml,optional:none.yml,file:./y/"],
    ],
    "additional location": [
        {YML: format_revision("a", "server.port: 1"), "y/1/application.yml": format_revision("b")},
        {"SPRING_CONFIG_ADDITIONAL_LOCATION": "y/*/"},
    ],
    "custom config name": [
        {"registry.yml": format_revision("a")},
        {},
        ["--spring.config.name=registry"],
    ],
    "imports": [
        {
            YML: format_revision(
                "a", format_active_profiles("p") + "spring.config.import: [x.yml, y.yml]"
            ),
            "x-p.yml": format_revision("b"),
            "x.yml": "server.port: 1",
            "y.yml": format_revision("c", "server.port: 2"),
        }
    ],
    "a config tree": [
        {
            YML: format_revision("a", "spring.config.import: configtree:secrets/"),
            "secrets/eurekapeer/revision": "b\n",
            "secrets/server.port": "1",
        }
    ],
    "system properties over the environment": [
        {YML: format_revision("a")},
        {"JAVA_OPTS": "-Xmx1g -Deurekapeer.revision=b", "EUREKAPEER_REVISION": "c"},
    ],
    "JSON over system properties, and arguments over both": [
        {YML: ""},
        {
            "JAVA_TOOL_OPTIONS": "-Deurekapeer.revision='a b' -Dserver.port=1",
            "SPRING_APPLICATION_JSON": '{"server": {"port": 2}, "eurekapeer.revision": "c"}',
        },
        ["--eurekapeer.revision=d"],
    ],
    "placeholders in names": [
        {YML: format_revision("${${which:x}.y:no}-${none:${x.y}:}", "x.y: z")}
    ],
    "a random number": [
        {YML: "server.port: ${random.int[7,8]}\n" + format_revision("${random.long(1)}")}
    ],
    "hexadecimal": [{YML: "server.port: 0x2239"}],
    "underscores": [{YML: "server.port: +8_762"}],
    "anchors": [{YML: "x: &x {revision: a}\neurekapeer:\n  <<: *x\n"}],
    "folded text": [{YML: "eurekapeer.revision: >-\n  a\n  b\n"}],
    "escapes": [{"application.properties": "eurekapeer.revision a\\\n   b\\u00e9\\:\n"}],
}


def parse_values(output):
    """Parses the compared keys from `output`, skipping defaults, which have no origin comment."""
    return dict(re.findall(r"^(server.port|eurekapeer.revision)=(.+?)  #", output, re.M))


@pytest.mark.parametrize("case", CASES)
def test_resolved_settings_match_spring_boot(tmp_path, case):
    files, env, arguments = [*CASES[case], {}, []][:3]
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    first_file = next(iter(files))
    config_arguments = ["--config", first_file] if first_file.startswith("application") else []

    registry_output = run_command(
        REGISTRY_BINARY, "--check", *config_arguments, *arguments, env=env, cwd=tmp_path
    ).stdout
    spring_output = run_command(SPRING_SCRIPT, "loader", *arguments, env=env, cwd=tmp_path).stdout
    # --check prints a number verbatim, and Spring prints it in decimal.
    registry_output = re.sub(
        r"0x[0-9a-f]+|\+\d[\d_]*", lambda match: str(int(match[0], 0)), registry_output
    )
    assert parse_values(registry_output) == parse_values(spring_output.replace("\n", "  #\n")) != {}
