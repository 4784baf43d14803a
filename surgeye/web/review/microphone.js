// Records from the microphone, which is open only while a recording runs.

/** Under the server's limit of 30 s, with room for a timer that fires late. */
export const LONGEST_SECONDS = 28;

const CAUSES = {
  NotAllowedError: "The browser blocks the microphone. Allow it in the settings of this site.",
  NotFoundError: "No microphone was found.",
  NotReadableError: "The microphone cannot be opened. Another program may be using it.",
};

/** Resolves once it is recording, to a function that ends that and gives the sound. `signal` throws the sound away. */
export async function record(signal) {
  if (!isSecureContext) throw new Error("Browsers allow the microphone only over HTTPS, or on localhost.");
  const stream = await navigator.mediaDevices.getUserMedia({ audio: true }).catch((error) => {
    throw new Error(CAUSES[error.name] ?? `The microphone cannot be opened: ${error.message}`);
  });
  const close = () => stream.getTracks().forEach((track) => track.stop());
  if (signal.aborted) close();
  signal.throwIfAborted();
  signal.addEventListener("abort", close);
  const recorder = new MediaRecorder(stream, { audioBitsPerSecond: 64_000 });
  const sound = new Promise((resolve) => (recorder.ondataavailable = ({ data }) => resolve(data)));
  recorder.start();
  return () => (recorder.stop(), close(), sound);
}
