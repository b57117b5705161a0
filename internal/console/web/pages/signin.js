import { signIn } from "../api.js";
import { link, route } from "../route.js";
import { Field, html, Problem, useLayoutEffect, useRef, useState } from "../ui.js";

export function SignIn() {
  const [error, setError] = useState();
  const password = useRef();
  useLayoutEffect(() => password.current.focus(), []);
  async function submit(event) {
    event.preventDefault();
    try {
      await signIn(event.target.elements.user.value, password.current.value);
      if (route().page === "signin") location.replace(link("overview"));
    } catch (error) {
      setError(error.code === "WRONGPASS" ? new Error("Wrong user name or password.") : error);
      password.current.select();
    }
  }
  return html`<form class="card signin" onSubmit=${submit}>
    <img src="icon.svg" alt="" width="44" height="44" />
    <h1>Sign in to millrace</h1>
    <p class="muted">With the server's password, or as an ACL user.</p>
    <${Field} label="User"><input name="user" placeholder="default" autocomplete="username" autocapitalize="off" spellcheck=${false} /><//>
    <${Field} label="Password"><input ref=${password} name="password" type="password" autocomplete="current-password" /><//>
    <${Problem} error=${error} />
    <button type="submit" class="primary">Sign in</button>
  </form>`;
}
