"""The small buggy shop again, as a Vitest, a Jest and a Maven project."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

from repos import make_repo, write

ISSUE = "# discount takes off cents, not percent\n\n`discount(2000, 10)` gives 1990. I expected 1800.\n"
BUG = "cents - percent"
DEBIAN_REPOSITORY = Path("/usr/share/maven-repo")


@dataclass(frozen=True)
class Shop:
    manifest: dict
    source: str
    code: str
    old_tests: str
    old_code: str
    test_file: str
    test_code: str
    test_id: str
    fix: str

    def make(self, folder, more=None):
        files = {**self.manifest, self.source: self.code, self.old_tests: self.old_code}
        return make_repo(folder / "my shöp", {**files, **(more or {})})

    @property
    def fixed(self):
        return {self.source: self.code.replace(BUG, self.fix), self.test_file: self.test_code}


def package(runner, version, **more):
    content = {"name": "shop", "scripts": {"test": runner}, "devDependencies": {runner: version}, **more}
    return {"package.json": json.dumps(content)}


_OLD_SCRIPT_TESTS = """
describe("prices", () => {
  it("keeps the price at zero percent", () => {
    expect(discount(500, 0)).toBe(500);
  });

  it("labels cents", () => {
    expect(label(250)).toBe("$2.50");
  });

  it("labels nothing", () => {
    expect(label(0)).toBe("$0.00");
  });
});
"""
_NEW_SCRIPT_TEST = """
describe("discount", () => {
  it("takes off a percentage", () => {
    expect(discount(2000, 10)).toBe(1800);
  });
});
"""
VITEST_HEAD = 'import { describe, expect, it } from "vitest";\nimport { discount, label } from "./prices";\n'
JEST_HEAD = 'const { discount, label } = require("../src/prices");\n'

VITEST = Shop(
    manifest=package("vitest", "4.1.12", type="module"),
    source="src/prices.ts",
    code="""\
export function discount(cents: number, percent: number): number {
  return cents - percent;
}

export const label = (cents: number) => `$${(cents / 100).toFixed(2)}`;
""",
    old_tests="src/prices.test.ts",
    old_code=VITEST_HEAD + _OLD_SCRIPT_TESTS,
    test_file="src/per cént.test.ts",
    test_code=VITEST_HEAD + _NEW_SCRIPT_TEST,
    test_id="src/per cént.test.ts::discount::takes off a percentage",
    fix="Math.floor((cents * (100 - percent)) / 100)",
)
JEST = Shop(
    manifest=package("jest", "30.5.2"),
    source="src/prices.js",
    code="""\
function discount(cents, percent) {
  return cents - percent;
}

const label = (cents) => `$${(cents / 100).toFixed(2)}`;

module.exports = { discount, label };
""",
    old_tests="__tests__/prices.js",
    old_code=JEST_HEAD + _OLD_SCRIPT_TESTS,
    test_file="__tests__/per cént (new).js",
    test_code=JEST_HEAD + _NEW_SCRIPT_TEST,
    test_id="__tests__/per cént (new).js::discount::takes off a percentage",
    fix=VITEST.fix,
)

POM = """\
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>org.example</groupId>
  <artifactId>shop</artifactId>
  <version>1</version>
  <properties>
    <maven.compiler.source>17</maven.compiler.source>
    <maven.compiler.target>17</maven.compiler.target>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
  </properties>
  <dependencies>
    <dependency>
      <groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version><scope>test</scope>
    </dependency>
  </dependencies>
  <build><plugins>PLUGINS</plugins></build>
</project>
"""


def _plugins():
    """Whichever versions this release of Debian has."""
    for name in ("maven-resources-plugin", "maven-compiler-plugin", "maven-surefire-plugin"):
        jars = DEBIAN_REPOSITORY.glob(f"org/apache/maven/plugins/{name}/*/*.jar")
        version = max((jar.parent.name for jar in jars), key=lambda v: [int(n) for n in v.split(".")], default="absent")
        yield f"<plugin><artifactId>{name}</artifactId><version>{version}</version></plugin>"


def java_test(name, *methods):
    head = "package shop;\n\nimport static org.junit.Assert.*;\nimport org.junit.*;\n\n"
    return f"{head}public class {name} {{\n" + "".join(f"    {method}\n" for method in methods) + "}\n"


MAVEN = Shop(
    manifest={"pom.xml": POM.replace("PLUGINS", "".join(_plugins()))},
    source="src/main/java/shop/Prices.java",
    code="""\
package shop;

public class Prices {
    public static int discount(int cents, int percent) {
        return cents - percent;
    }

    public static String label(int cents) {
        return String.format("$%d.%02d", cents / 100, cents % 100);
    }
}
""",
    old_tests="src/test/java/shop/PricesTest.java",
    old_code=java_test(
        "PricesTest",
        "@Test public void keepsThePrice() { assertEquals(500, Prices.discount(500, 0)); }",
        '@Test public void labelsCents() { assertEquals("$2.50", Prices.label(250)); }',
        '@Test public void labelsNothing() { assertEquals("$0.00", Prices.label(0)); }',
    ),
    test_file="src/test/java/shop/PercentTest.java",
    test_code=java_test(
        "PercentTest", "@Test public void takesPércent() { assertEquals(1800, Prices.discount(2000, 10)); }"
    ),
    test_id="src/test/java/shop/PercentTest.java::PercentTest::takesPércent",
    fix="cents * (100 - percent) / 100",
)
# Debian's Surefire waits ten seconds for each fork to end, and a whole run would start a dozen.
_NO_FORK = "<forkCount>0</forkCount></properties>"
UNFORKED_MAVEN = replace(MAVEN, manifest={"pom.xml": MAVEN.manifest["pom.xml"].replace("</properties>", _NO_FORK)})


def use_debians_repository(folder, monkeypatch):
    """As a user's own Maven settings would say it. Every repository is mirrored, so no other is asked."""
    assert (DEBIAN_REPOSITORY / "junit").exists(), "Debian's Maven packages are missing: run .ci/setup."
    mirror = f"<mirror><id>debian</id><mirrorOf>*</mirrorOf><url>{DEBIAN_REPOSITORY.as_uri()}</url></mirror>"
    write(folder, {".m2/settings.xml": f"<settings><mirrors>{mirror}</mirrors></settings>"})
    monkeypatch.setenv("NPM_CONFIG_USERCONFIG", str(Path.home() / ".npmrc"))
    monkeypatch.setenv("HOME", str(folder))
