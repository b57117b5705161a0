# goreleaser release --snapshot --clean builds everything into dist/.
version: 2
project_name: millrace

builds:
  - main: ./cmd/millrace
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    # No -X: the version is the one that Go records from the Git tag.
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - files: [README.md, CHANGELOG.md, docs]

nfpms:
  - formats: [deb]
    file_name_template: "{{ .ConventionalFileName }}"
    maintainer: The millrace project
    description: |-
      durable message queue server that speaks Redis's protocol
      Redis's clients and job frameworks run on it unchanged. It syncs every write
      to disk before it replies, and has a web console and a command-line client.
    section: database
    priority: optional
    dependencies: [init-system-helpers]
    contents:
      - src: packaging/deb/millrace.service
        dst: /usr/lib/systemd/system/millrace.service
        file_info: { mode: 0644 }
      - src: packaging/deb/millrace.conf
        dst: /etc/millrace/millrace.conf
        type: config|noreplace
        file_info: { mode: 0640, group: millrace } # it may hold a password
      - src: "*.md"
        dst: /usr/share/doc/millrace/
      - src: docs
        dst: /usr/share/doc/millrace/docs
    deb:
      predepends: [passwd]
    scripts:
      preinstall: packaging/deb/preinst
      postinstall: packaging/deb/postinst
      preremove: packaging/deb/prerm
      postremove: packaging/deb/postrm

changelog:
  disable: true # CHANGELOG.md is written for users
