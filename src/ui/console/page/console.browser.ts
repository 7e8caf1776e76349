import { h, render } from "preact";
import { App } from "./app.tsx";
import { Session } from "./session.ts";
import "./styles/theme.css";
import "./styles/frame.css";
import "./styles/controls.css";
import "./styles/review.css";
import "./styles/timeline.css";
import "./styles/verify.css";

const session = new Session();
session.enter().then(() => render(h(App, { session }), document.body));
