# shellcheck shell=bash
# Installs Spark and Hudi's bundles for it, which read and write the lake's tables in the tests.

PYSPARK_PINNED=3.5.10
PY4J_PINNED=0.10.9.9

# ensure_spark: prints the path of a Python that has pyspark.
ensure_spark() {
    local prefix=$LEAT_CACHE/pyspark-$PYSPARK_PINNED
    install_once "$prefix" create_spark_venv
    echo "$prefix/bin/python"
}

create_spark_venv() {
    say "Installing pyspark $PYSPARK_PINNED into $1"
    create_venv "$1"
    "$1/bin/python" -m pip install --quiet --disable-pip-version-check --no-cache-dir \
        "pyspark==$PYSPARK_PINNED" "py4j==$PY4J_PINNED"
}

# ensure_hudi_bundle VERSION: prints the path of the jar.
ensure_hudi_bundle() {
    local folder=$LEAT_CACHE/hudi-bundle-$1
    install_once "$folder" copy_hudi_bundle "$1"
    echo "$folder/hudi-spark3.5-bundle_2.12-$1.jar"
}

copy_hudi_bundle() {
    ensure_maven
    say "Fetching Hudi's bundle $1 with Maven"
    mvn --batch-mode --quiet -Dartifact="org.apache.hudi:hudi-spark3.5-bundle_2.12:$1" \
        -DoutputDirectory="$2" org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy ||
        die "Maven could not fetch Hudi's bundle $1; its message is above."
}

# ensure_java_17: prints the home of a Java 17, the newest that Spark 3.5 runs on.
ensure_java_17() {
    [[ -n $(find_java_17) ]] || apt_install openjdk-17-jre-headless >&2
    find_java_17 | grep . || die "found no Java 17, which Spark and Flink need. Install it, or set JAVA_HOME."
}

find_java_17() {
    local home
    for home in "${JAVA_HOME:-}" /usr/lib/jvm/*; do
        if [[ -x $home/bin/java ]] && grep -qs '^JAVA_VERSION="17[."]' "$home/release"; then
            echo "$home"
            return
        fi
    done
}
