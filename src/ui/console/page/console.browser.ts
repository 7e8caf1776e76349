import { h, render } from "preact";
import { App } from "./app.tsx";
import { Connection } from "./connection.ts";
import { Server } from "./hooks/use-answer.ts";
import { ignoreSecondClicks, keepFocus } from "./input.ts";
import "./styles/theme.css";
import "./styles/frame.css";
import "./styles/controls.css";
import "./styles/review.css";
import "./styles/sessions.css";
import "./styles/timeline.css";
import "./styles/verify.css";

ignoreSecondClicks();
keepFocus();
const connection = new Connection();
connection.enter().then(() => render(h(Server.Provider, { value: connection }, h(App, {})), document.body));
