# shellcheck shell=bash
# Finds Java, and fetches jars with Maven.

# Prints the home of the newest JDK present, if it is at least the 17 that Kafka needs.
newest_jdk() {
    local home version best="" best_version=16 homes=("${JAVA_HOME:-}" /usr/lib/jvm/*)
    if have javac; then
        home=$(readlink -f "$(command -v javac)")
        homes+=("${home%/bin/javac}")
    fi
    for home in "${homes[@]}"; do
        [[ -x $home/bin/javac && -r $home/release ]] || continue
        version=$(sed -n 's/^JAVA_VERSION="\([0-9]*\).*/\1/p' "$home/release")
        if ((${version:-0} > best_version)); then
            best=$home
            best_version=$version
        fi
    done
    printf '%s' "$best"
}

# ensure_java: sets LEAT_JDK to the home of the newest JDK, and installs one if there is none.
ensure_java() {
    LEAT_JDK=$(newest_jdk)
    if [[ -z $LEAT_JDK ]]; then
        apt_install default-jdk-headless
        LEAT_JDK=$(newest_jdk)
    fi
    [[ -n $LEAT_JDK ]] || die "found no JDK of version 17 or newer. Install one, or set JAVA_HOME."
}

ensure_maven() {
    ensure_java
    have mvn || apt_install maven
    have mvn || die "found no mvn command. Install Apache Maven."
}

# resolve_jars POM [MAVEN_OPTION...]: prints a folder in the cache that holds POM's dependencies.
resolve_jars() {
    local digest
    digest=$({ cat "$1" && printf %s "${@:2}"; } | sha256sum)
    local folder=$LEAT_CACHE/jars-${digest:0:16}
    install_once "$folder" copy_jars "$@"
    printf '%s\n' "$folder"
}

# resolve_kafka RELEASE: the same for a broker. An empty release is the one that its POM names.
resolve_kafka() {
    resolve_jars "$LEAT_ROOT/scripts/lib/kafka-pom.xml" ${1:+"-Dkafka.release=$1"}
}

# copy_jars POM [MAVEN_OPTION...] FOLDER
copy_jars() {
    ensure_maven
    say "Fetching the jars of ${1#"$LEAT_ROOT"/} with Maven"
    mvn --batch-mode --quiet --file "$1" -DincludeScope=runtime -DoutputDirectory="${!#}" \
        "${@:2:$#-2}" org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies ||
        die "Maven could not fetch the dependencies of $1; its message is above."
}
