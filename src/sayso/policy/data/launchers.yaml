# The programs that may stand before a server's own name on its command line.
#
#   starts        The kind of name that follows. Default: program
#   with_value    Options that take a value
#   switches      A pattern for the options that take none, where all others do
#   package       Options that name the package, whatever command follows
#   folder        Options that name the folder of a script
#   shell         Options that a whole command line follows
#   other_source  Options after which a name may mean another program
#
# Any other key is a subcommand, with the kind of name that follows it, or `same`.

npx: &npx
  starts: npm
  package: -p --package
  with_value: --cache --prefix --loglevel --node-options
  other_source: --registry -c --call
bunx: *npx
pnpx: *npx
npm: {<<: *npx, starts: unknown, exec: npm, x: npm}
pnpm: {<<: *npx, starts: program, dlx: npm, exec: program}
yarn: {<<: *npx, starts: program, dlx: npm, exec: program}
bun: {x: npm, run: program}
deno: {run: program}
node: {with_value: -r --require --import --env-file}

uvx: &uvx
  starts: pypi
  package: --from --spec
  folder: --directory --project
  with_value: >-
    -w --with --with-editable --with-requirements -p --python --env-file --extra --refresh-package
    --prerelease --cache-dir --exclude-newer -c --constraints
  other_source: -i --index --index-url --default-index --extra-index-url
uv: {<<: *uvx, starts: program, tool: pypi, run: same}
pipx: {<<: *uvx, run: same}
python: &python {with_value: -W -X, other_source: -c}
py: *python

docker: &docker
  starts: unknown
  container: unknown
  run: image
  switches: -[itdqP]+|-[a-z][^-].*|--(rm|init|interactive|tty|detach|quiet|privileged|read-only)
  other_source: --entrypoint
podman: *docker

env: {with_value: -u}
wsl: {with_value: -d --distribution -u --user --cd --shell-type}
cmd: {shell: /c /k}
sh: &shell {shell: -c -lc -ic -lic -ilc}
bash: *shell
zsh: *shell
powershell: &powershell {shell: -c -command, with_value: -ExecutionPolicy}
pwsh: *powershell
